// Loaded before the CLI: it sends itself SIGNAL, twice, once half of a batch's files are in place.
const fs = require("node:fs/promises");

const { rename } = fs;
let files = 0;

fs.rename = async (from, to) => {
  if (to.endsWith(".txt") && [75, 80].includes(++files)) process.kill(process.pid, process.env.SIGNAL);
  return rename(from, to);
};
