// An ad-auctions agent: it bids a share of a click's value, and adjusts that share so that its sales
// approach its capacity.
//
// Try it with `bidhall play DIRECTORY --games 20`. `bidhall schema ad-auctions` describes every message.
"use strict";

const readline = require("node:readline");

const INITIAL_SHARE = 0.22; // the share of a click's value to bid at first
const PACE = 1.2; // the sales to aim at, as a multiple of capacity

class Agent {
  /** Called once, before day 0. */
  constructor(setup) {
    this.clickValues = new Map(setup.queries.map((query) => [query, computeClickValue(setup, query)]));
    // Capacity is for five days' sales together. Past it, fewer and fewer clicks become sales.
    this.dailyTarget = (PACE * setup.capacity) / setup.rules.capacity_window;
    this.share = INITIAL_SHARE;
  }

  /** Return the bid bundle for `turn.day`. */
  act(turn) {
    // Reports come two days late, so days 0 and 1 have none. Small steps avoid overshooting.
    if (turn.report !== null) {
      const sales = Object.values(turn.report.queries).reduce((sum, query) => sum + query.conversions, 0);
      this.share = sales > this.dailyTarget ? this.share * 0.96 : Math.min(this.share * 1.04, 1);
    }

    // Ideas to try next:
    // - { amount, ad: "flat:tv" } draws more clicks from that product's users, and fewer from the rest.
    // - { amount, limit: 50 } caps a day's spending on a query. For no limit, leave the field out.
    // - turn.report.queries[query] has your clicks, cost and position, and your rivals' positions.
    const bids = {};
    for (const [query, value] of this.clickValues) {
      bids[query] = { amount: this.share * value };
    }
    return { bids };
  }

  /** Called once, after the last day. `result.scores` has each seat's profit. */
  finish(result) {}
}

/** Return the expected revenue of a click on `query`, such as "flat:*". This seat's specialties raise it. */
function computeClickValue(setup, query) {
  const { rules } = setup;
  const terms = query.split(":").filter((term) => term !== "*");
  const baseRate = rules.conversion[terms.length];
  const values = setup.products
    .map((product) => product.split(":"))
    .filter((product) => terms.every((term) => product.includes(term)))
    .map(([manufacturer, component]) => {
      const bonus = component === setup.component ? rules.component_bonus : 1;
      const conversionRate = (baseRate * bonus) / (baseRate * bonus + 1 - baseRate);
      return conversionRate * (manufacturer === setup.manufacturer ? rules.specialty_revenue : rules.revenue);
    });
  return values.reduce((sum, value) => sum + value) / values.length;
}

// The rest of this file implements the protocol, with one JSON frame on each line. It needs no changes.

/** Return the `action` frame that answers the turn `frame`, or a `pass` frame if `act` throws. */
function answerTurn(agent, frame) {
  const header = { game_id: frame.game_id, turn: frame.turn };
  try {
    return { type: "action", ...header, action: agent.act(frame.view) ?? null };
  } catch (error) {
    console.error(error);
    return { type: "pass", ...header, cause: `act threw ${error?.name}` };
  }
}

function main() {
  // Standard output carries the frames, so console.log writes to standard error, which is the log.
  globalThis.console = new console.Console(process.stderr);
  let agent;
  readline.createInterface({ input: process.stdin }).on("line", (line) => {
    const frame = JSON.parse(line);
    if (frame.type === "start") {
      agent = new Agent(frame.setup);
    } else if (frame.type === "turn") {
      const answer = answerTurn(agent, frame);
      // A turn with 0 seconds has closed: the agent reads its report, and sends no answer.
      if (frame.seconds > 0) process.stdout.write(`${JSON.stringify(answer)}\n`);
    } else if (frame.type === "refused") {
      console.error(frame.message);
    } else if (frame.type === "end") {
      agent.finish(frame.result);
    }
  });
}

main();
