import type { Control } from "../home/control.js";
import type { Home } from "../home/home.js";
import type { Mqtt } from "../kernel/net/mqtt.js";
import type { Picture } from "../llm/model.js";
import type { Host } from "../toolbox/family.js";
import type { Results } from "../toolbox/results.js";
import type { SkillLibrary } from "../toolbox/skills/library.js";
import type { ToolContext, ToolResult } from "../toolbox/tool.js";
import type { Workspace } from "../toolbox/workspace.js";

/** The parts of the runtime that a family of tools is built on. */
export interface Services extends Host {
  workspace: Workspace;
  home: Home;
  control: Control;
  /** Present when MQTT_URL is set. */
  mqtt?: Mqtt;
  results(): Promise<Results>;
  skills(): Promise<SkillLibrary>;
  /** Asks the vision model about a picture. With `caller`, it refuses if their chat keeps to the local model. */
  see(picture: Picture, question: string, signal: AbortSignal, caller?: ToolContext["caller"]): Promise<string>;
  /** Runs JavaScript in the sandbox. */
  runCode(code: string, context: ToolContext): Promise<ToolResult>;
}
