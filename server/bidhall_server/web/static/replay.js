// Draws a replay's figures, steps through its turns, and changes section without loading plotly again.
"use strict";

const PLAY_SECONDS = 15;
const CONFIG = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["resetScale2d", "toImage"]],
};
const isTouchScreen = matchMedia("(pointer: coarse)").matches;
const getSlider = () => document.querySelector("#turn");
let plots = [];
let animationFrameId = null;

function drawPlot(element, seat) {
  const { data, layout } = JSON.parse(element.dataset.figure);
  const style = getComputedStyle(element);
  const font = { family: style.fontFamily, size: parseFloat(style.fontSize) };
  const lanes = "yaxis2" in layout;
  for (const trace of data.filter((trace) => seat !== "" && "meta" in trace && !lanes)) {
    Object.assign(trace, trace.meta === Number(seat) ? { zorder: 1 } : { opacity: 0.25 });
  }
  for (const [name, axis] of Object.entries(layout)) {
    if (!name.includes("axis")) continue;
    Object.assign(axis, { automargin: true, separatethousands: true, ticklabelstandoff: 4 });
    axis.fixedrange ||= isTouchScreen;
    axis.title = { ...axis.title, standoff: 8, font };
  }
  Object.assign(layout.xaxis, { showgrid: false, zeroline: false, spikethickness: 1, spikecolor: "#8b919c" });
  layout.xaxis.autotickangles = [0, -45, -90];
  Object.assign(layout, {
    margin: { l: 52, r: 8, t: lanes ? 22 : 8, b: 40 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font,
    showlegend: false,
    hoverlabel: { namelength: 32 },
    barcornerradius: 2,
  });
  const plot = { element, data, hasTimeAxis: "range" in layout.xaxis };
  Plotly.newPlot(element, data, layout, CONFIG);
  if (plot.hasTimeAxis) element.on("plotly_afterplot", () => clipPlot(element)); // as after a zoom or a resize
  return plot;
}

/** Hides later turns by narrowing plotly's own clip, which is far quicker than drawing again. */
function clipPlot(element) {
  const [from, to] = element.layout.xaxis.range;
  const isAtEnd = !getSlider() || getSlider().value === getSlider().max;
  const fraction = isAtEnd ? 1 : Math.min(Math.max((getSlider().valueAsNumber + 0.5 - from) / (to - from), 0), 1);
  for (const rect of element.querySelectorAll(".plotclip rect")) rect.setAttribute("transform", `scale(${fraction},1)`);
}

/** Hides later turns in a chart that has no axis of time. */
function redrawPlot({ element, data }, turn) {
  if (!data.some((trace) => trace.customdata) || (element.turn ?? Number(getSlider().max)) === turn) return;
  element.turn = turn;
  element.layout.xaxis.autorange = element.layout.yaxis.autorange = false; // the whole game's scales stay
  const maskLaterTurns = (trace) => trace.y.map((y, point) => (trace.customdata?.[point] > turn ? null : y));
  Plotly.react(element, data.map((trace) => ({ ...trace, y: maskLaterTurns(trace) })), element.layout, CONFIG);
}

function showTurn(turn) {
  getSlider().value = turn;
  document.querySelector(".turn-counter output").value = getSlider().value;
  for (const plot of plots) plot.hasTimeAxis ? clipPlot(plot.element) : redrawPlot(plot, getSlider().valueAsNumber);
}

/** Returns `href` with the current turn, so that links and the address bar keep it. */
function addTurnToUrl(href) {
  const url = new URL(href, location.href);
  if (getSlider()?.value === getSlider()?.max) url.searchParams.delete("turn");
  else url.searchParams.set("turn", getSlider().value);
  return url;
}

function pausePlayback() {
  cancelAnimationFrame(animationFrameId);
  animationFrameId = null;
  document.querySelector("[data-play]")?.setAttribute("aria-pressed", false);
}

function stopAtTurn(turn) {
  pausePlayback();
  showTurn(turn);
  history.replaceState(null, "", addTurnToUrl(location.href));
}

function startPlayback(button) {
  const last = Number(getSlider().max);
  const from = getSlider().valueAsNumber < last ? getSlider().valueAsNumber : 0;
  const startTime = performance.now();
  const turnsPerSecond = Math.max(last / PLAY_SECONDS, 2);
  button.setAttribute("aria-pressed", true);
  (function renderFrame() {
    const turn = from + Math.floor(((performance.now() - startTime) / 1000) * turnsPerSecond);
    if (turn >= last) return stopAtTurn(last);
    showTurn(turn);
    animationFrameId = requestAnimationFrame(renderFrame);
  })();
}

function drawAllPlots() {
  const seat = document.querySelector(".replay").dataset.seat;
  plots = queryAll(".plot").map((element) => drawPlot(element, seat));
  if (getSlider()) showTurn(new URLSearchParams(location.search).get("turn") || getSlider().max);
}

let latestUrl = null;

async function navigateTo(url, addsHistoryEntry) {
  pausePlayback();
  latestUrl = url;
  const text = await fetch(url).then((response) => response.text()).catch(() => "");
  const nextReplay = parseHtml(text).querySelector(".replay");
  if (latestUrl !== url) return;
  if (!nextReplay) return location.assign(url); // the browser then shows the error
  if (addsHistoryEntry) history.pushState(null, "", url);
  plots.forEach(({ element }) => Plotly.purge(element));
  morphNode(document.querySelector(".replay"), nextReplay);
  queryAll(".replay select").forEach((select) => (select.value = select.querySelector("[selected]").value));
  drawAllPlots();
}

delegateEvent("click", ".replay a[href^='?']", (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  navigateTo(addTurnToUrl(link.href), true);
});
delegateEvent("submit", ".replay-controls", (form, event) => {
  event.preventDefault();
  navigateTo(addTurnToUrl(`?${new URLSearchParams(new FormData(form))}`), true);
});
delegateEvent("click", "[data-play]", (button) => (animationFrameId ? stopAtTurn(getSlider().value) : startPlayback(button)));
delegateEvent("click", "[data-step]", (button) => stopAtTurn(getSlider().valueAsNumber + Number(button.dataset.step)));
delegateEvent("click", "[data-trace]", (button) => {
  const { element, data } = plots.find(({ element }) => element.parentNode.contains(button));
  const trace = data[button.dataset.trace];
  const visible = trace.visible === false;
  Plotly.restyle(element, { visible }, [Number(button.dataset.trace)]);
  button.ariaPressed = trace.visible = visible;
});
delegateEvent("input", "#turn", (input) => (pausePlayback(), showTurn(input.value)));
delegateEvent("change", "#turn", (input) => stopAtTurn(input.value));
addEventListener("popstate", () => navigateTo(new URL(location.href), false));
drawAllPlots();
