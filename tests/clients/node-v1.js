// Runs one task with npm's mesos-framework, in JSON. Usage: node node-v1.js HOST:PORT
"use strict";

require("fs").mkdirSync("logs"); // the library writes there, and does not make it
const { Mesos, Scheduler } = require("mesos-framework");

const [masterUrl, port] = process.argv[2].split(":");
const CommandInfo = Mesos.getMesos().CommandInfo;
const scheduler = new Scheduler({
  masterUrl,
  port,
  frameworkName: "client",
  tasks: {
    client: {
      instances: 1,
      commandInfo: new CommandInfo(null, null, true, "true"),
      resources: { cpus: 3, mem: 64, ports: 0, disk: 0 },
    },
  },
});

function fail(cause) {
  console.error(cause);
  process.exit(1);
}

scheduler.on("error", fail);
scheduler.on("update", ({ status }) => {
  if (status.state === "TASK_FINISHED") process.exit(0);
  if (status.state !== "TASK_STARTING" && status.state !== "TASK_RUNNING") fail(status);
});
scheduler.on("ready", () => scheduler.subscribe());
