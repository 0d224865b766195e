/** A claim that a release made where Quadlet's real generator finds it, under a real systemd. */
import assert from "node:assert/strict";
import { CONTAINER, Container } from "../support/container.js";
import { unpackedFromTrixie } from "../support/debian.js";
import { picture } from "../support/picture.js";
import { codesOf, scratchRoot, sh } from "../support/scratch.js";
import { injected, writingCalls } from "../support/strace.js";
import { script } from "../support/units.js";
import { runBy, testBesideRelease } from "./released.js";

const PATH = "/etc/containers/systemd/app.container";
const APP =
  "[Container]\nImage=app\n[Service]\nType=oneshot\nRemainAfterExit=yes\n[Install]\nWantedBy=multi-user.target\n";

testBesideRelease(
  CONTAINER,
  "a retired container does not run again, from a release's claim or from a new one",
  async (t) => {
    const box = new Container(t, "trixie");
    box.root.plant({ [PATH]: APP, "/usr/bin/podman": script(":") });
    const generator = box.root.at("/usr/lib/systemd/system-generators/podman-system-generator");
    sh("cp", `${unpackedFromTrixie("podman")}/usr/libexec/podman/quadlet`, generator);
    const before = picture({ path: box.root.at("/etc/containers") });
    runBy("second", box.root).ok("retire-notifier", "old", PATH);
    const standing = () => box.sh("systemctl show -P LoadState,ActiveState app").replace("\n", " ");

    const reboot = async () => {
      await box.cutPower();
      await box.boot();
    };
    box.root.plant({ "/etc/systemd/system/mothball-recover.service": { link: "/dev/null" } });
    await box.boot();
    assert.equal(standing(), "loaded active", "the generator sees into the release's claim");
    assert.ok(codesOf(box.mothball(0, "status")).includes("back-in-place"));
    assert.deepEqual([box.mothball(0, "recover").changed, standing()], [true, "not-found inactive"]);

    box.sh('for claim in /etc/containers/systemd/.mothball-*; do mv "$claim" "$' + '{claim%.d}"; done');
    box.sh("systemctl unmask mothball-recover");
    await reboot();
    assert.equal(standing(), "not-found inactive", "the boot unit hides it before it can start");

    box.mothball(0, "restore old");
    assert.deepEqual(picture({ path: box.root.at("/etc/containers") }), before);
    box.sh("systemctl daemon-reload; systemctl start app");
    box.mothball(0, `retire-notifier old ${PATH}`);
    await reboot();
    assert.equal(standing(), "not-found inactive");
  },
);

testBesideRelease(["strace"], "a kill at any call of the hiding leaves a claim that restores, in a home too", (t) => {
  const retired = () => {
    const paths = [PATH, "/root/.config/containers/systemd/pod/app.container"];
    const root = scratchRoot(t, {
      "/etc/passwd": "root:x:0:0::/root:/bin/sh\n",
      ...Object.fromEntries(paths.map((path) => [path, APP])),
    });
    const before = picture(root);
    runBy("second", root).ok("retire-notifier", "old", ...paths);
    return { root, before };
  };
  const points = writingCalls(t, retired().root, ["recover"]);
  assert.equal(points.filter(({ call }) => call === "renameat2").length, 2);
  for (const point of points) {
    const { root, before } = retired();
    assert.equal(injected(root, ["recover"], point).signal, "SIGKILL");
    for (const { parkedAt } of root.ok("verify").transactions[0].entries)
      assert.equal(sh("cat", root.at(parkedAt)), APP);
    root.ok("restore", "old");
    assert.deepEqual(picture(root), before);
  }
});
