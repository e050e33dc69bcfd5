// Numbers, times and addresses of pages.

const UNITS = [["d", 86400], ["h", 3600], ["m", 60], ["s", 1]];

export const whole = (number) => number.toLocaleString("en");
export const amount = (number) => number.toLocaleString("en", { maximumFractionDigits: 1 });
export const fixed = (number) => number.toFixed(2).replace(/^-(0\.00)$/, "$1").replace("-", "−");
export const percent = (share) => `${(100 * share).toFixed(2)}%`;
export const count = (number, one, many = `${one}s`) => `${whole(number)} ${number === 1 ? one : many}`;

export function duration(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? UNITS.at(-1);
  return `${Math.round(seconds / size)}${unit}`;
}

/** The time of day, with the date unless it is today. */
export function moment(unixSeconds) {
  const date = new Date(unixSeconds * 1000);
  const today = date.toDateString() === new Date().toDateString();
  return today ? date.toLocaleTimeString("sv") : date.toLocaleString("sv"); // Swedish writes ISO 8601
}

export function address(page, parameters = {}) {
  const query = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)));
  return `#/${page}${query && "?"}${query}`;
}
