// Will this command start?

import { card, present } from "../dom.js";
import { copyable } from "../parts/copyable.js";
import { commandNotes, fitBreakdown } from "../parts/fit.js";
import { alerts, smallPrint } from "../parts/notices.js";
import { changeList, serverList, sharedBars } from "../parts/servers.js";
import { untestedNote } from "../parts/speed.js";
import { badge, modelLine, verdictCard } from "../parts/verdict.js";

const WORST_FIRST = /** @type {const} */ (["no", "offload", "tight", "fits"]);
const COMPOSE = `x-server: &server
  image: vllm/vllm-openai
  gpus: all
services:
  llm:
    <<: *server
    command: Qwen/Qwen3-4B --max-model-len 16384 --gpu-memory-utilization 0.9
  embedder:
    <<: *server
    command: Qwen/Qwen3-Embedding-0.6B --max-model-len 8192 --gpu-memory-utilization 0.3`;

/** @type {import("../page.js").View} */
export const explainView = {
  command: "explain",
  tab: "Command",
  question: "Will this command start?",
  promise: "Find out before the download. A command or a deployment file is only read, never run.",
  operand: "command",
  mainOptions: {},
  examples: [
    {
      label: "A vLLM command",
      options: { command: "vllm serve Qwen/Qwen3-32B-FP8 --max-model-len 32768" },
    },
    {
      label: "A llama.cpp command",
      options: { command: "llama-server -hf unsloth/Qwen3-30B-A3B-GGUF:Q4_K_M -c 32768 -ngl 99" },
    },
    { label: "A Compose file", options: { command: COMPOSE } },
  ],

  async show(options, ask) {
    const report = await ask("explain", options);
    const [estimate] = report.estimates;
    const fit = estimate?.fits[0];
    if (!estimate || !fit) throw new Error("the report has no estimate");
    const { servers } = report;
    const { corrections = [], gpus = [] } = report.rigs[0] ?? {};
    const isOne = servers.length === 1;
    const verdicts = servers.map((it) => it.estimates[0]?.fits[0]?.verdict);
    const worst = WORST_FIRST.find((it) => verdicts.includes(it));
    // What only probably starts gets the colour of a warning.
    const verdict = report.certain ? worst : "tight";
    return {
      summary: report.headline.join(" "),
      answer: [
        verdictCard(
          report.headline,
          report.starts ? verdict : "no",
          isOne
            ? [...fitBreakdown(estimate, fit), untestedNote(fit)]
            : [...sharedBars(servers, gpus), serverList(servers)],
          alerts(report.warnings),
        ),
        ...corrections.map(correctionCard),
      ],
      details: present([isOne && modelLine(report.model), smallPrint(report.warnings)]),
      inEffect: { engine: estimate.engine },
    };
  },
};

/**
 * @param {import("../types.js").Correction} correction
 * @param {number} index
 */
function correctionCard({ command, changes, in_yaml: isInYaml, verdict, notes }, index) {
  const nearest = isInYaml ? "What to change " : "The nearest command that starts ";
  return card(
    [index === 0 ? nearest : "Another that starts ", badge(verdict)],
    changes.some(({ line }) => line !== null) && changeList(changes),
    !isInYaml && copyable(command, `correction ${index + 1}`),
    commandNotes(notes),
  );
}
