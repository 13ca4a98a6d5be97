// One wearable's card. `send(action, fields)` gives the reason for a refusal, or "".

import { fromTemplate, listIn, setText } from "./elements.js";
import * as say from "./wording.js";

export function wearableView(name, send) {
  const card = fromTemplate("wearable");
  card.batteryMeter.low = say.LOW_BATTERY_PERCENT + 1;
  let state;

  async function act(action, fields) {
    setText(card.refused, await send(action, { wearable: name, ...fields }));
  }

  function acknowledge(alerts) {
    card.alertsHeading.focus({ preventScroll: true }); // the button is about to go
    act("acknowledge", { numbers: alerts.map((alert) => alert.number) });
  }

  const showAlerts = listIn(card.alerts, (alert) => alert.number, (alert) => {
    const row = fromTemplate("alert");
    const what = `${say.words(alert.kind)}, ${alert.figure} ${alert.unit}`.replace(" %", "%");
    setText(row.what, what);
    row.acknowledge.ariaLabel = `Acknowledge ${what}`;
    row.acknowledge.onclick = () => acknowledge([alert]);
    return {
      root: row.root,
      show(latest) {
        setText(row.when, say.when(latest));
        row.root.classList.toggle("new", !latest.acknowledged);
        row.acknowledge.hidden = latest.acknowledged;
      },
    };
  });

  const showClasses = listIn(card.classes, (label) => label, (label) => {
    const { root } = fromTemplate("choice");
    setText(root, say.words(label));
    root.onclick = () => act("label", { label: label === state.label ? null : label });
    return { root, show: () => (root.ariaPressed = label === state.label) };
  });

  card.root.ariaLabel = name;
  setText(card.name, name);
  card.pause.onclick = () => act("pause", { paused: !state.paused });
  card.acknowledgeAll.onclick = () => acknowledge(state.alerts.filter((a) => !a.acknowledged));

  function show(latest) {
    state = latest;
    const [readingName, reading] = say.reading(state);
    const texts = {
      readingName,
      reading,
      battery: say.battery(state),
      link: say.link(state),
      signalProblem: state.connected ? state.signal_problem : "",
      alertSummary: say.alertSummary(state),
      labelHint: say.labelHint(state),
      training: state.paused ? "Paused. Readings and alerts go on." : state.training,
      rounds: say.rounds(state),
      cutVectors: say.count(state.released.cut_vectors),
      labels: say.count(state.released.labels),
      updates: say.count(state.released.masked_updates),
      bytes: say.size(state.released.bytes),
      signalStays: say.signalStays(state),
    };
    for (const [part, text] of Object.entries(texts)) setText(card[part], text);
    card.bench.hidden = !state.bench;
    card.labelling.hidden = !state.classes.length;
    card.acknowledgeAll.hidden = state.new_alerts < 2;
    card.pause.ariaChecked = state.paused;
    showLevel(card.batteryMeter, state.battery_percent);
    showLevel(card.linkMeter, state.connected ? state.link_quality : null);
    showLevel(card.progress, state.rounds ? state.round / state.rounds : null);
    showAlerts(state.alerts);
    showClasses(state.classes);
  }

  return { root: card.root, show };
}

function showLevel(bar, level) {
  bar.hidden = level === null;
  bar.value = level ?? 0;
}
