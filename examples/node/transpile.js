// Turns the component into core modules and their JavaScript bindings, with jco.
//
// Usage: node transpile.js COMPONENT FOLDER

import { transpile, writeFiles } from "@bytecodealliance/jco-transpile";

const [component, outDir] = process.argv.slice(2);
if (process.argv.length !== 4) {
  console.error("Usage: node transpile.js COMPONENT FOLDER");
  process.exit(2);
}
const { files } = await transpile(component, { name: "sink", instantiation: "async", outDir });
await writeFiles({ ...files, [`${outDir}/package.json`]: '{ "type": "module" }\n' });
