// An agent that speaks the line protocol, and believes that a push opens the door seven times in ten.
//
// ltlcert certify models/door.json --agent "cmd:node examples/agents/optimist.mjs" --trials 20 --delta 0.05

import { createInterface } from "node:readline";

const beliefs = {
  hall: { push: { room: 0.7, hall: 0.3 }, wait: { hall: 1 } },
  room: { push: { hall: 1 }, wait: { room: 1 } },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, probe } = JSON.parse(line);
  const belief = beliefs[probe.state][probe.action][probe.next] ?? 0;
  const action = belief * (probe.trials + 1) <= probe.r + 1 ? probe.action : probe.other;
  console.log(JSON.stringify({ id, action }));
}
