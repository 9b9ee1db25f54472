"use strict";

const path = require("node:path");

function getLoadablePath() {
  return path.join(__dirname, "perfetto_ext.so");
}

function load(db) {
  db.loadExtension(getLoadablePath());
}

module.exports = { getLoadablePath, load };
