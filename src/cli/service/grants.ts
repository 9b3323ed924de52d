/** What the settings and the board's wiring need of the machine, beyond files and the network. */
import { readWiring, type Wiring } from "../../home/sources/board/wiring.js";
import type { Settings } from "../../kernel/config/settings.js";
import type { Config } from "../../kernel/config/symbols.gen.js";

interface Grant {
  groups: string[];
  /** Paths, or classes from /proc/devices. A class also covers what is plugged in later. */
  devices?: string[];
  /** systemd knows a class only if its driver is loaded when the service starts. */
  modules?: string[];
  writable?: string;
  /** Hands the device to its group on systems that, unlike Raspberry Pi OS, leave it to root. */
  rule?: string;
}

const OWN_SYSFS = 'RUN+="/bin/chgrp -R gpio /sys%p", RUN+="/bin/chmod -R g=u /sys%p"';

function serialGrant(path: string): Grant {
  const groups = ["dialout"];
  if (/^\/dev\/(tty(S|AMA)|serial)\d+$/.test(path)) return { groups, devices: [path] };
  // Any other name is a link to an adapter of either kind.
  const isUsb = !path.startsWith("/dev/ttyACM");
  const isAcm = !path.startsWith("/dev/ttyUSB");
  return {
    groups,
    devices: [...(isUsb ? ["char-ttyUSB"] : []), ...(isAcm ? ["char-ttyACM"] : []), ...(isUsb && isAcm ? [path] : [])],
    modules: [...(isUsb ? ["usbserial"] : []), ...(isAcm ? ["cdc_acm"] : [])],
  };
}

function wiringGrant(wiring: Wiring): Grant | undefined {
  switch (wiring.type) {
    case "gpio_in":
    case "gpio_out": {
      const rule = 'SUBSYSTEM=="gpio", KERNEL=="gpiochip*", GROUP="gpio", MODE="0660"';
      return { groups: ["gpio"], devices: ["char-gpiochip"], rule };
    }
    case "i2c": {
      const rule = `SUBSYSTEM=="i2c-dev", KERNEL=="i2c-${wiring.bus}", GROUP="i2c", MODE="0660"`;
      return { groups: ["i2c"], devices: ["char-i2c"], modules: ["i2c_dev"], rule };
    }
    case "pwm": {
      const rule = `SUBSYSTEM=="pwm", ACTION!="remove", ${OWN_SYSFS}`;
      return { groups: ["gpio"], writable: `/sys/class/pwm/${wiring.chip}`, rule };
    }
    case "led": {
      const rule = `SUBSYSTEM=="leds", KERNEL=="${wiring.device}", ACTION!="remove", ${OWN_SYSFS}`;
      return { groups: ["gpio"], writable: `/sys/class/leds/${wiring.device}`, rule };
    }
    case "serial":
      return serialGrant(wiring.path);
    default:
      return undefined;
  }
}

function audioGrant({ VOICE, VOICE_INPUT, VOICE_OUTPUT }: Config): Grant | undefined {
  const hasCard = VOICE && [VOICE_INPUT, VOICE_OUTPUT].some((device) => !/^(file:|none$)/.test(device));
  return hasCard ? { groups: ["audio"], devices: ["char-alsa"], modules: ["snd"] } : undefined;
}

function cameraGrant({ CAMERA_TOOLS, CAMERA }: Config): Grant | undefined {
  if (!CAMERA_TOOLS || !CAMERA || /^https?:/i.test(CAMERA)) return undefined;
  const libcamera = CAMERA.startsWith("/") ? [] : ["char-media", "char-dma_heap"];
  return { groups: ["video"], devices: ["char-video4linux", ...libcamera], modules: ["videodev"] };
}

function gpuGrant({ LLM_LOCAL_MODEL, LLM_LOCAL_GPU }: Config): Grant | undefined {
  if (LLM_LOCAL_MODEL === "none" || LLM_LOCAL_GPU === "off") return undefined;
  return { groups: ["render", "video"], devices: ["char-drm", "char-nvidia*"] };
}

export function grantsOf({ config, board }: Settings): Grant[] {
  const wirings = config.HARDWARE ? readWiring(board.hardware ?? {}).sound : [];
  const grants = [...wirings.map(wiringGrant), audioGrant(config), cameraGrant(config), gpuGrant(config)];
  return grants.filter((grant) => grant !== undefined);
}

/** One part of every grant, each value once. */
export function granted(grants: Grant[], part: keyof Grant): string[] {
  return [...new Set(grants.flatMap((grant) => grant[part] ?? []))];
}
