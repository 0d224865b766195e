/** The units and jobs that the sample packages ship. */

/** A timer that is due at once. Being persistent, it leaves `stampOf(name)` the moment that it starts. */
export const timerAndService = (name) => ({
  [`${name}.timer`]:
    "[Timer]\nOnActiveSec=0\nOnCalendar=daily\nAccuracySec=1ms\nPersistent=true\n\n[Install]\nWantedBy=timers.target\n",
  [`${name}.service`]: "[Service]\nType=oneshot\nExecStart=/bin/true\n",
});

export const stampOf = (name) => `/var/lib/systemd/timers/stamp-${name}.timer`;

/** A daemon whose command line tells which one it is. */
export const daemon = (age) =>
  `[Service]\nExecStart=@/bin/sleep ${age}-daemon infinity\n\n[Install]\nWantedBy=multi-user.target\n`;

export const CRON_JOB = "0 6 * * * root true\n";
export const TWO_JOBS = "*/5 * * * * root /opt/app/task poll\n0 3 * * 0 root /opt/app/task clean\n";
