"use strict";

const vscode = require("vscode");

/** @param {vscode.ExtensionContext} context */
exports.activate = (context) => {
  context.subscriptions.push(
    vscode.debug.registerDebugAdapterDescriptorFactory("stockade", {
      createDebugAdapterDescriptor(session) {
        const command = vscode.workspace.getConfiguration("stockade").get("path", "stockade");
        return new vscode.DebugAdapterExecutable(command, ["dap"], { cwd: session.workspaceFolder?.uri.fsPath });
      },
    }),
    vscode.debug.registerDebugConfigurationProvider("stockade", {
      // Without a launch.json, F5 debugs the open file.
      resolveDebugConfiguration: (_folder, settings) =>
        settings.request ? settings : { type: "stockade", request: "launch", name: "Stockade", program: "${file}" },
    }),
  );
};
