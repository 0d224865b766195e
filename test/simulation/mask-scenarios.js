/** The situations that a masked unit is put through. The fields are those of scenarios.js. */
import { Machine } from "./machine.js";

const ETC = "/etc/systemd/system";
export const MASK = `${ETC}/old.timer`;
const plans = { mask: { masks: ["old.timer"] } };
const TREE = { [ETC]: { directory: true }, "/usr/lib/systemd/system/old.timer": "[Timer]\n" };

export const RETIRE_MASK = "retire-notifier old --plan mask";

const machineWith = (more) => () => Machine.with({ ...TREE, ...more }, { mounts: ["/usr"], plans });
const running = () => {
  const machine = packaged().boot();
  machine.manager.start(["old.timer"]);
  return machine;
};
export const packaged = machineWith({});
export const overridden = machineWith({ [MASK]: "[Timer]\nmine\n" });
const masked = { original: machineWith({ [MASK]: { link: "/dev/null" } }), rebuilt: MASK, gone: [] };
const restore = { command: "restore old", gone: [], parked: 0 };
const retired = (machine) => () => machine().must(RETIRE_MASK);
const maskedByAnother = () => running().must("retire-notifier other --plan mask");

export const MASK_SCENARIOS = {
  "a retire that masks in a file's place": {
    ...masked,
    start: overridden,
    command: RETIRE_MASK,
    variant: true,
    parked: 1,
  },
  "a restore of a mask": { ...restore, original: packaged, start: retired(running) },
  "a restore of a mask in a file's place": { ...restore, original: overridden, start: retired(overridden) },
  "a retire that joins another name's mask": {
    ...masked,
    start: maskedByAnother,
    command: RETIRE_MASK,
    variant: true,
    parked: 0,
    claimed: true,
  },
  "a restore of a mask that another name holds": {
    ...masked,
    ...restore,
    start: retired(maskedByAnother),
    claimed: true,
  },
  "a restore of a mask whose claim is gone": {
    ...restore,
    original: packaged,
    start() {
      const machine = retired(packaged)();
      return machine.remove(machine.find(/system\/\.mothball-\w+$/)[0][0]).settle();
    },
  },
  "a restore --replace of a mask that a file has replaced": {
    ...restore,
    original: packaged,
    start: () =>
      retired(packaged)()
        .remove(MASK)
        .plant({ [MASK]: "the replacement" })
        .settle(),
    command: "restore old --replace",
    parked: 1,
  },
  "a discard of a mask": {
    ...masked,
    start: () => retired(overridden)().must("seal old"),
    command: "discard old --force",
    parked: 0,
  },
};
