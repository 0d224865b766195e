/** The .rpm, which also holds the macros for other packages' spec files. */

import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { glibcOf } from "../addon.js";
import { at, executable, fail, tool, version } from "../project.js";
import { plant } from "../sample.js";
import { BOOT_UNIT, stage } from "./stage.js";

export const RPM_MACROS = "macros.mothball";

/**
 * @param {string} work
 * @param {string} output
 * @param {import("./stage.js").Release} release
 */
export function buildRpm(work, output, release) {
  const tree = join(work, "rpm-tree");
  stage(join(tree, "usr"), release);
  plant(tree, { [`usr/lib/rpm/macros.d/${RPM_MACROS}`]: readFileSync(at("scripts", "packaging", RPM_MACROS), "utf8") });
  const spec = `# rpmbuild strips by default, which breaks an executable after injection.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
%global _binary_payload w6.gzdio
%global use_source_date_epoch_as_buildtime 1
%global clamp_mtime_to_source_date_epoch 1
%global _buildhost reproducible
Name: mothball
Version: ${version}
Release: 1
Summary: ${release.summary}
License: MIT
Packager: ${release.maintainer}
Requires: libc.so.6(GLIBC_2.${glibcOf(executable)})(64bit)

%description
${release.description.join("\n")}

%install
cp -a '${tree}/usr' '%{buildroot}/'

%files
/usr/bin/*
/usr/lib/rpm/macros.d/${RPM_MACROS}
/usr/lib/systemd/system/${BOOT_UNIT}
/usr/lib/systemd/system/sysinit.target.wants/${BOOT_UNIT}
/usr/share/bash-completion/completions/*
/usr/share/fish/vendor_completions.d/*
/usr/share/zsh/site-functions/*
/usr/share/mothball
%license /usr/share/licenses/mothball
%doc /usr/share/doc/mothball
%doc /usr/share/man/man8/*
`;
  writeFileSync(join(work, "mothball.spec"), spec);
  const defines = [
    `_topdir ${work}/rpm`,
    `_dbpath ${work}/rpm/db`,
    `_tmppath ${work}`,
    `_rpmdir ${work}/rpm-out`,
    "_build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm",
  ];
  tool("rpmbuild", [
    "--quiet",
    "-bb",
    ...defines.flatMap((define) => ["--define", define]),
    join(work, "mothball.spec"),
  ]);
  const name = readdirSync(join(work, "rpm-out"))[0] ?? fail("rpmbuild wrote no package.");
  copyFileSync(join(work, "rpm-out", name), join(output, name));
  return name;
}
