// States as words.

export const LOW_BATTERY_PERCENT = 20;
const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const count = (number) => number.toLocaleString();
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const words = (name) => name.replaceAll("_", " ");

export function when({ began_unix_s, error_s, acknowledged }) {
  const error = error_s >= 60 ? ` ± ${count(Math.ceil(error_s / 60))} min` : "";
  return WHEN.format(began_unix_s * 1000) + error + (acknowledged ? ", acknowledged" : "");
}

export function size(bytes) {
  if (bytes < 1000) return plural(bytes, "byte");
  const [unit, per] = bytes < 1e6 ? ["kB", 1e3] : bytes < 1e9 ? ["MB", 1e6] : ["GB", 1e9];
  return `${(bytes / per).toLocaleString(undefined, { maximumFractionDigits: 1 })} ${unit}`;
}

// A reading from before the link was lost would pass for a current one.
export function reading({ connected, activity, rate_bpm }) {
  if (connected && rate_bpm && activity) return ["Now", `${rate_bpm} bpm, ${words(activity)}`];
  if (connected && rate_bpm) return ["Heart rate", `${rate_bpm} bpm`];
  if (connected && activity) return ["Activity", words(activity)];
  return ["Now", "No reading"];
}

export function battery({ battery_percent: percent }) {
  if (percent === null) return "Unknown";
  return `${percent}%${percent <= LOW_BATTERY_PERCENT ? ", low" : ""}`;
}

export function link({ connected, link_quality: quality }) {
  if (!connected) return "Offline";
  if (quality === null) return "Connected";
  return quality < 0.5 ? "Weak" : "Good";
}

export function alertSummary({ alerts, new_alerts, lost_alerts }) {
  const unlisted = new_alerts - alerts.filter((alert) => !alert.acknowledged).length;
  return [
    new_alerts ? `${plural(new_alerts, "new alert")}.` : "No new alerts.",
    unlisted ? `Acknowledge these to see ${count(unlisted)} more.` : "",
    lost_alerts ? `${plural(lost_alerts, "older alert")} overflowed on the wearable.` : "",
  ].join(" ").trim();
}

export function rounds({ round, rounds, rounds_joined }) {
  const study = `Round ${count(round)}${rounds ? ` of ${count(rounds)}` : ""}`;
  return `${study}. Joined ${plural(rounds_joined, "round")}.`;
}

export function labelHint({ label }) {
  if (label === null) return "Press one when you start, and again when you stop.";
  return `Labelling as “${words(label)}” until you press it again or choose another.`;
}

export function signalStays({ bench }) {
  if (bench) return "A bench wearable may show its signal. Use it only for experiments.";
  return "The signal itself never leaves the wearable.";
}
