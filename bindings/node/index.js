"use strict";

const fs = require("node:fs");
const path = require("node:path");

function platformName() {
  const name = `${process.platform}-${process.arch}`;
  if (process.platform !== "linux") return name;
  return process.report.getReport().header.glibcVersionRuntime ? name : `${name}-musl`;
}

// A package that was built from source has the file itself. A released one depends on a package for
// each platform, of which npm installs the one that fits.
function getLoadablePath() {
  const built = path.join(__dirname, "perfetto_ext.so");
  if (fs.existsSync(built)) return built;
  const name = `perfetto-ext-${platformName()}`;
  try {
    return require.resolve(name);
  } catch (cause) {
    throw new Error(
      `${name} is not installed. Either this platform has no release, or optional dependencies ` +
        "were left out.",
      { cause },
    );
  }
}

function load(db) {
  db.loadExtension(getLoadablePath());
}

module.exports = { getLoadablePath, load };
