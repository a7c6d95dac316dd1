// What the API answers, for checking the scripts. This file isn't served.

/** What a view is opened with. `signal` aborts when the user leaves it. */
interface Visit {
  params: URLSearchParams;
  overview: Overview;
  signal: AbortSignal;
}

type Child = Node | string | false | null | undefined | Child[];

type Props = {
  [K in keyof HTMLElementEventMap as `on${K}`]?: (event: HTMLElementEventMap[K]) => unknown;
} & Record<string, unknown>;

type Query = Record<string, string | number | boolean | null | undefined>;

interface Overview {
  config: string;
  sources: Source[];
  agents: string[];
  model: { label: string; scripted: boolean };
  max_upload: number;
}

interface Source {
  name: string;
  kind: string;
  location: string;
  writable: boolean;
  removable: boolean;
}

interface Health {
  skills: number;
  outages: Outages;
  finding_count: number;
  findings: Finding[];
}

interface Finding {
  severity: "warning" | "error";
  message: string;
  file?: string | null;
  line?: number | null;
}

interface Summary {
  address: string;
  name: string;
  source: string;
  description: string;
  hidden: boolean;
  shadowed: boolean;
}

interface Found {
  total: number;
  skills: Summary[];
  outages: Outages;
}

interface Outages {
  unavailable: { source: string; partly: boolean }[];
  stale: boolean;
}

type Step = string | { tag: keyof HTMLElementTagNameMap; href?: string; start?: number } | null;

interface Skill {
  /** Why a library's skill can't be opened. It then has only a `Summary`'s fields and `digest`. */
  broken?: string;
  name: string;
  source: string;
  description: string;
  version: string | null;
  digest: string;
  hidden: boolean;
  writable: boolean;
  shadowed: boolean;
  outages: Outages;
  tokens: { lazy: number | null; eager: number | null };
  body: Step[];
  files: { path: string; size: number; media_type: string }[];
  findings: Finding[];
}

interface Revision {
  name: string;
  description: string;
  version: string | null;
  digest: string;
  published: string;
  status: "current" | "available" | "withdrawn";
}

interface Written {
  warnings: Finding[];
}

interface FileDiff {
  path: string;
  change: "added" | "deleted" | "changed" | "made executable" | "no longer executable";
  binary: boolean;
  lines: string[] | null;
}

interface Merged {
  digest: string;
  paths: string[];
  files: Record<string, string | null>;
  conflicts: string[];
  disputed: string[];
}

interface Review {
  skills: {
    name: string;
    description: string;
    outcome: "added" | "updated" | "unchanged";
    status: Revision["status"];
    base: string | null;
    shadowed: boolean;
    paths: string[];
  }[];
  findings: Finding[];
}

/** A file to upload, with its path within what was picked. */
interface Picked {
  path: string;
  file: File;
}

interface Settings {
  enabled: boolean;
  sources: string[];
  names: string[] | null;
  exclude: string[];
  pin: string[];
  eager: string[] | "all";
  always_listed: string[];
  search_only: string[] | "all";
  budget: string | null;
}

type Wish = "eager" | "listed" | "lazy" | "search-only";

type Delivery = "eager" | "lazy" | "name-only" | "search-only" | "hidden";

/** One of an agent's skills. The planner's decision is missing when there is no plan. */
interface Member {
  name: string;
  address?: string;
  delivery?: Delivery;
  tokens?: number;
  reason?: string;
  needs_budget?: number;
}

interface Plan {
  tokens: number;
  budget: number | null;
  limit: number | null;
  margin: number;
  tokenizer: string;
  prompt: string;
  tools: { name: string; description: string; parameters: unknown }[];
  turns: Note[];
  skills: (Member & { tokens: number })[];
  warnings: Finding[];
  outages: Outages;
  other_keys: Record<string, unknown>;
}

interface Note {
  text: string;
  tokens: number;
}

interface Done {
  cut_off: boolean;
  is_empty: boolean;
  unanswered: string[];
  answer: number;
}

interface Call {
  name: string;
  arguments: unknown;
  result: string;
  failed: boolean;
}

interface Round {
  usage: { uncached: number; cache_read: number; cache_write: number; output: number };
  estimate: number | null;
  calls: Call[];
}

type RunEvent = { ms: number } & (
  | { type: "text" | "error"; text: string }
  | ({ type: "round" } & Round)
  | ({ type: "note" } & Note)
  | ({ type: "done" } & Done)
);
