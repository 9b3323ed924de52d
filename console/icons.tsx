import type { JSX } from "preact";

const ring = (x: number, y: number, r: number): string =>
  `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const box = (x: number, y: number, w: number, h: number): string =>
  `M${x + 2} ${y}h${w - 4}q2 0 2 2v${h - 4}q0 2-2 2h${4 - w}q-2 0-2-2v${4 - h}q0-2 2-2z`;

/** Strokes on a grid of 24. */
const PATHS = {
  chat: "M7 4h10a4 4 0 0 1 4 4v5a4 4 0 0 1-4 4h-5l-5 4v-4a4 4 0 0 1-4-4V8a4 4 0 0 1 4-4zM8 9h8M8 12.5h5",
  devices: "M4 10.5 12 4l8 6.5V18q0 2-2 2h-3.5v-6h-5v6H6q-2 0-2-2z",
  activity: `${ring(6, 6, 2)}${ring(6, 18, 2)}M6 8v8M12 6h8M12 12h5M12 18h8`,
  timer: `${ring(12, 13.5, 7.5)}M12 10v3.5l2.5 2M9.5 2.5h5`,
  rule: "M13 3 5 13.5h6L10.5 21 19 10h-6z",
  tasks: `${box(8, 3, 8, 6)}${box(2, 15, 8, 6)}${box(14, 15, 8, 6)}M12 9v3M6 15v-3h12v3`,
  memory: "M5 18.5V6q0-3 3-3h11v13H7.5a2.5 2.5 0 0 0 0 5H19v-5M9.5 8h5",
  document: "M14 3H7q-2 0-2 2v14q0 2 2 2h10q2 0 2-2V8zv5h5M9 13h6M9 17h4",
  nodes: `${box(6, 6, 12, 12)}M10 3v3M14 3v3M10 18v3M14 18v3M3 10h3M3 14h3M18 10h3M18 14h3`,
  phone: `${box(7, 2.5, 10, 19)}M11 18h2`,
  health: "M3 12h4l3-7 4 14 3-7h4",
  settings: `M4 7h8M17 7h3M4 17h3M12 17h8${ring(14.5, 7, 2.5)}${ring(9.5, 17, 2.5)}`,
  more: `${ring(5, 12, 1)}${ring(12, 12, 1)}${ring(19, 12, 1)}`,
  light: "M9 17c0-3-3-3.5-3-8a6 6 0 0 1 12 0c0 4.5-3 5-3 8zM10 20.5h4",
  switch: "M9 3v4M15 3v4M6 7h12v4a6 6 0 0 1-12 0zM12 17v4",
  fan: "M3 9h9a2.5 2.5 0 1 0-2.4-3.2M3 13h15a3 3 0 1 0-2.8-4M3 17h9a2.2 2.2 0 1 1-2 3",
  cover: "M3 4h18M5 4v12h14V4M5 8h14M5 12h14M12 16v4",
  garage: "M3 20V9l9-5 9 5v11M7 20v-8h10v8M7 16h10",
  drop: "M12 3c4 5 6.5 8 6.5 11.5a6.5 6.5 0 0 1-13 0C5.5 11 8 8 12 3z",
  lock: `${box(5, 10, 14, 11)}M8 10V7a4 4 0 0 1 8 0v3M12 14.5v2`,
  unlock: `${box(5, 10, 14, 11)}M8 10V7a4 4 0 0 1 7.7-1.5M12 14.5v2`,
  climate: "M9.5 13.5v-8a2.5 2.5 0 0 1 5 0v8a4.3 4.3 0 1 1-5 0zM12 10v7",
  media_player: `M9 17.5V6l10-2v11.5${ring(6.5, 17.5, 2.5)}${ring(16.5, 15.5, 2.5)}`,
  vacuum: `${ring(12, 12, 9)}${ring(12, 9, 2)}M7 15h10`,
  scene: "M12 3q1.5 7.5 9 9-7.5 1.5-9 9-1.5-7.5-9-9 7.5-1.5 9-9z",
  todo: "m4 7 1.5 1.5L8.5 5M4 16l1.5 1.5 3-3.5M12 7h8M12 16h8",
  sun: `${ring(12, 12, 4)}M12 2.5v2M12 19.5v2M2.5 12h2M19.5 12h2M5.3 5.3l1.4 1.4M17.3 17.3l1.4 1.4M5.3 18.7l1.4-1.4M17.3 6.7l1.4-1.4`,
  sensor: `${ring(12, 12, 1.5)}M8 8a5.6 5.6 0 0 0 0 8M16 8a5.6 5.6 0 0 1 0 8M5 5a10 10 0 0 0 0 14M19 5a10 10 0 0 1 0 14`,
  window: `${box(4, 3, 16, 18)}M12 3v18M4 12h16`,
  moon: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5z",
  screen: `${box(3, 4, 18, 12)}M8 20h8M12 16v4`,
  leave: "M10 4H7Q5 4 5 6v12q0 2 2 2h3M11 12h9l-3.5-3.5M20 12l-3.5 3.5",
  send: "M12 19V5M6 11l6-6 6 6",
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21",
  search: `${ring(11, 11, 6.5)}M16 16l4.5 4.5`,
  add: "M12 5v14M5 12h14",
  less: "M5 12h14",
  cross: "M6 6l12 12M18 6 6 18",
  check: "m5 12.5 4.5 4.5L19 7.5",
  alert: "M12 4 2.5 20h19zM12 10.5v4M12 17.2v.1",
  bell: "M4.5 17.5C6 16 6 14 6 10a6 6 0 0 1 12 0c0 4 0 6 1.5 7.5zM10.5 21h3",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
  undo: "M8 5 4 9l4 4M4 9h10.5a5.5 5.5 0 0 1 0 11H10",
  open: "m6 15 6-6 6 6",
  close: "m6 9 6 6 6-6",
  stop: box(7, 7, 10, 10),
  play: "M8 5.5v13L18.5 12z",
  pause: "M9 6v12M15 6v12",
  next: "M6 6.5v11l8.5-5.5zM18 6v12",
  previous: "M18 6.5v11L9.5 12zM6 6v12",
  mute: "M4 9.5v5h3l5 4v-13l-5 4zM16 9a4 4 0 0 1 0 6",
  unmute: "M4 9.5v5h3l5 4v-13l-5 4zM16 9.5l5 5M21 9.5l-5 5",
};

export type IconName = keyof typeof PATHS;
export const isIcon = (name = ""): name is IconName => Object.hasOwn(PATHS, name);

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export const Logo = ({ size }: { size: number }): JSX.Element => (
  <img class="logo" src="/icon.svg" alt="" width={size} height={size} />
);
