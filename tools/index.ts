import type { Config, FamilyUnit, Services } from "../src/api/index.js";

type Unit = FamilyUnit<Services>;

const unit = (name: string, isOn: (config: Config) => boolean, load: Unit["load"]): Unit => ({ name, isOn, load });
const always = (): boolean => true;

/** Those that reflex calls come first, so that it never waits for the others to load. */
export const TOOL_FAMILIES: Unit[] = [
  unit("devices", always, () => import("./devices.js")),
  unit("time", always, () => import("./time.js")),
  unit(
    "files",
    ({ FILE_TOOLS }) => FILE_TOOLS,
    () => import("./files/index.js"),
  ),
  // Loaded under `deny` too: the policy is live, and a refusal should name it.
  unit("shell", always, () => import("./shell/index.js")),
  unit(
    "mqtt",
    ({ MQTT_URL }) => MQTT_URL !== "",
    () => import("./mqtt.js"),
  ),
  unit(
    "web",
    ({ WEB_TOOLS }) => WEB_TOOLS,
    () => import("./web/index.js"),
  ),
  unit(
    "board",
    ({ BOARD_TOOLS }) => BOARD_TOOLS,
    () => import("./board/index.js"),
  ),
  unit(
    "camera",
    ({ CAMERA_TOOLS }) => CAMERA_TOOLS,
    () => import("./camera.js"),
  ),
  unit(
    "music",
    ({ MPD_URL }) => MPD_URL !== "",
    () => import("./music/index.js"),
  ),
  unit(
    "feishu",
    ({ FEISHU_APP_ID }) => FEISHU_APP_ID !== "",
    async () => (await import("./feishu.js")).loadFeishuTools(),
  ),
  unit(
    "arithmetic",
    ({ WORK_TOOLS }) => WORK_TOOLS,
    () => import("./arithmetic/index.js"),
  ),
  unit(
    "work",
    ({ WORK_TOOLS }) => WORK_TOOLS,
    () => import("./work.js"),
  ),
  unit("results", always, () => import("./results.js")),
  unit(
    "code",
    ({ SANDBOX }) => SANDBOX,
    () => import("./code.js"),
  ),
  unit(
    "skills",
    ({ SKILLS }) => SKILLS,
    () => import("./skills.js"),
  ),
];
