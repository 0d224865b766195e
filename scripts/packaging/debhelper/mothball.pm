# The dh add-on that dh-sequence-mothball in Build-Depends turns on.
use strict;
use warnings;
use Debian::Debhelper::Dh_Lib;

# Late, so that the users, directories and units that a successor needs are set up by earlier snippets.
insert_before('dh_installdeb', 'dh_mothball');

1;
