// The theme's colours as a canvas needs them, and the switch between light and dark.

import { byId, h, permitted } from "./dom.js";
import { announce, on } from "./state.js";

const FILLS = 12;
const THEME_KEY = "halscope-theme";

/** @type {Map<string, string>} */
const resolved = new Map();
on(["theme"], () => resolved.clear());

/** The `rgb()` that a colour of theme.css has now. @param {string} name */
export function colour(name) {
  let value = resolved.get(name);
  if (value === undefined) {
    const probe = document.body.appendChild(h("span", {}));
    probe.style.color = `var(--${name})`;
    value = getComputedStyle(probe).color;
    probe.remove();
    resolved.set(name, value);
  }
  return value;
}

/** The colour of a row of the kernel table. @param {number | null} row */
export const kernelFill = (row) => (row === null ? "transfer" : `fill-${row % FILLS}`);

/** @param {Part} part */
export function partFill([, kind, kernel]) {
  if (kind === "dispatch") return kernelFill(kernel);
  if (kind === "allocate" || kind === "release") return kind;
  return kind.startsWith("host") ? "host" : "transfer";
}

export function startTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { style } = document.documentElement;
  style.colorScheme = permitted(() => localStorage.getItem(THEME_KEY)) ?? "";
  const isDark = () => (style.colorScheme ? style.colorScheme === "dark" : system.matches);
  const update = () => {
    byId("theme").textContent = isDark() ? "Light" : "Dark";
    announce("theme");
  };
  system.addEventListener("change", update);
  byId("theme").addEventListener("click", () => {
    style.colorScheme = isDark() ? "light" : "dark";
    // Switching back to the system's theme follows the system again.
    if (isDark() === system.matches) style.colorScheme = "";
    permitted(() => localStorage.setItem(THEME_KEY, style.colorScheme));
    update();
  });
  update();
}
