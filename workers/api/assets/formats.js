// Numbers and times as the page writes them.

export const NONE = "–";

export const count = (value) => (value == null ? NONE : Math.round(value).toLocaleString("en"));
export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const mebibytes = (bytes) => `${count(bytes / 2 ** 20)} MiB`;
export const model = (version) => (version ? `v${version}` : "none");

export function moment(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return today ? clock(date) : date.toLocaleDateString("en-CA");
}

export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");
