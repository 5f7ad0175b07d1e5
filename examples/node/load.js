// A host for snowsink.wasm in Node, which loads a JSON Lines file as one commit.
//
// Usage: node load.js FOLDER CONFIG FILE
//
// FOLDER is what transpile.js wrote. CONFIG is a JSON file whose `sink` holds a token or the private
// key itself, since the component reads no files. The table is named after FILE, unless CONFIG
// names one.

import { createReadStream } from "node:fs";
import { readFile } from "node:fs/promises";
import { parse, resolve } from "node:path";
import { pathToFileURL } from "node:url";

import { WASIShim } from "@bytecodealliance/preview2-shim/instantiation";

const PAGE_BYTES = 1 << 20;
const NEWLINE = 0x0a;

/** An instance of the component, with no files, variables or arguments. */
async function instantiate(folder) {
  const bindings = await import(pathToFileURL(resolve(folder, "sink.js")));
  const compile = async (name) => WebAssembly.compile(await readFile(resolve(folder, name)));
  const wasi = new WASIShim({ sandbox: { preopens: {}, env: {}, args: [] } });
  return (await bindings.instantiate(compile, wasi.getImportObject())).loader;
}

/** The file's bytes, cut after whole lines. They stay bytes, so that the sink checks the UTF-8. */
async function* wholeLines(path) {
  let rest = Buffer.alloc(0);
  for await (const chunk of createReadStream(path, { highWaterMark: PAGE_BYTES })) {
    const bytes = Buffer.concat([rest, chunk]);
    const end = bytes.lastIndexOf(NEWLINE) + 1;
    if (end > 0) yield bytes.subarray(0, end);
    rest = bytes.subarray(end);
  }
  yield rest; // Even with no records, a page names its table.
}

async function* pages(path) {
  let read = 0;
  for await (const lines of wholeLines(path)) {
    yield {
      sequence: BigInt(read),
      start: { source: path, line: BigInt(read + 1) },
      lines: new BigUint64Array(),
      name: parse(path).name,
      route: [],
      changes: [],
      constants: [],
      isReplay: false,
      body: { tag: "json-lines", val: lines },
    };
    for (let at = 0; (at = lines.indexOf(NEWLINE, at) + 1); ) read += 1;
  }
}

/** The writer is dropped on return, so that nothing is on its way when a load is aborted. */
async function stage(loader, config, name, path) {
  using writer = loader.Writer.open(config, false, false);
  for await (const page of pages(path)) writer.write(name, page);
  return writer.prepare(name);
}

async function load(loader, config, path) {
  const name = `${Date.now()}-${crypto.getRandomValues(new Uint8Array(8)).toHex()}`;
  using committer = loader.Committer.open(config, undefined);
  try {
    const part = await stage(loader, config, name, path);
    const { rows } = committer.commit(name, [part], undefined, []);
    committer.settle();
    return rows;
  } catch (error) {
    if (!["unknown-outcome", "fenced"].includes(error.tag)) {
      try {
        committer.abort(name);
      } catch {
        // A later sweep takes what is left.
      }
    }
    throw error;
  }
}

/** jco throws the sink's `error` variant as it is. */
function describe(error) {
  if (error instanceof Error) return error.message;
  const { at, message } = error.val;
  return `${error.tag}: ${at ? `${at.source}, line ${at.line}: ` : ""}${message}`;
}

const [folder, config, source] = process.argv.slice(2);
try {
  if (process.argv.length !== 5) throw new Error("Usage: node load.js FOLDER CONFIG FILE");
  const settings = JSON.stringify(JSON.parse(await readFile(config, "utf8")).sink);
  console.log(`Loaded ${await load(await instantiate(folder), settings, source)} rows.`);
} catch (error) {
  console.error(describe(error));
  process.exitCode = 1;
}
