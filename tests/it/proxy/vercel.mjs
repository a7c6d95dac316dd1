// An ordinary program on the Vercel AI SDK. Prints a line for each turn, in each API.

import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

globalThis.AI_SDK_LOG_WARNINGS = false;

const settings = { baseURL: `${process.argv[2]}/v1`, apiKey: "key" };
const models = {
  chat: { model: createOpenAI(settings).chat("m") },
  responses: { model: createOpenAI(settings).responses("m") },
  "responses, not stored": {
    model: createOpenAI(settings).responses("m"),
    providerOptions: { openai: { store: false } },
  },
  anthropic: { model: createAnthropic(settings)("m") },
  gemini: { model: createGoogleGenerativeAI(settings)("m") },
  converse: { model: createAmazonBedrock({ ...settings, region: "us-east-1" })("m") },
};
const weather = tool({
  description: "The forecast.",
  inputSchema: z.object({ city: z.string() }),
  execute: () => "Sunny.",
});

for (const [api, model] of Object.entries(models)) {
  for (const ask of [generateText, streamText]) {
    const messages = [];
    for (const content of ["Can I get a refund?", "And for a gift?"]) {
      messages.push({ role: "user", content });
      const request = { system: "Be kind.", messages, tools: { weather }, maxRetries: 0 };
      const result = await ask({ ...model, ...request, stopWhen: stepCountIs(2) });
      messages.push(...(await result.response).messages);
      const calls = (await result.steps).flatMap((step) => step.toolCalls.map((it) => it.toolName));
      const { inputTokens, outputTokens } = await result.totalUsage;
      const turn = { api, ask: ask.name, text: await result.text, calls };
      process.stdout.write(`${JSON.stringify({ ...turn, tokens: [inputTokens, outputTokens] })}\n`);
    }
  }
}
