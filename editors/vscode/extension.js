"use strict";

const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

function start() {
  const settings = vscode.workspace.getConfiguration("netlint");
  const server = { command: settings.get("path"), args: ["server", ...settings.get("arguments")] };
  const documentSelector = [
    { scheme: "file", language: "python" },
    { scheme: "file", pattern: "**/*.config" },
  ];
  client = new LanguageClient("netlint", "netlint", server, { documentSelector });
  return client.start().catch(() => {
    vscode.window.showErrorMessage(`Cannot run "${server.command} server". Set netlint.path to your netlint program.`);
  });
}

async function deactivate() {
  if (client?.isRunning()) await client.dispose();
}

function activate(context) {
  const restart = (change) => change.affectsConfiguration("netlint") && deactivate().then(start);
  context.subscriptions.push(vscode.workspace.onDidChangeConfiguration(restart));
  return start();
}

module.exports = { activate, deactivate };
