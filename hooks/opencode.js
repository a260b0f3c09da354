// Hands OpenCode's events to `ao hook`. Installed by `ao setup opencode`.
import { execFile } from "node:child_process"

const HOOK =
  'p=$(git config agentops.python) && [ -x "$p" ] && exec "$p" -I -m agentops.hook agent "$0"; ao hook "$0" 2>/dev/null || true'
const TOOLS = ["bash", "edit", "multiedit", "write", "apply_patch"]

export const AgentOps = async ({ client, directory }) => {
  const briefings = new Map()
  const advice = new Map()

  // Any fault is an empty answer, so that the agent goes on.
  const ask = (event, session, fields) =>
    new Promise((resolve) => {
      const child = execFile("sh", ["-c", HOOK, event], { cwd: directory, timeout: 30_000 }, (_, printed) => {
        try {
          const answer = JSON.parse(printed)
          resolve(answer.hookSpecificOutput ?? answer)
        } catch {
          resolve({})
        }
      })
      child.stdin.on("error", () => {})
      child.stdin.end(JSON.stringify({ session_id: session, cwd: directory, ...fields }))
    })

  return {
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (!sessionID) return
      if (!briefings.has(sessionID)) briefings.set(sessionID, ask("SessionStart", sessionID))
      const { additionalContext } = await briefings.get(sessionID)
      if (additionalContext) system.push(additionalContext)
    },
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      if (!TOOLS.includes(tool)) return
      const answer = await ask("PreToolUse", sessionID, { tool_name: tool, tool_input: args })
      if (answer.permissionDecision === "deny") throw new Error(answer.permissionDecisionReason)
      if (answer.additionalContext) advice.set(callID, answer.additionalContext)
    },
    "tool.execute.after": async ({ callID }, result) => {
      if (advice.has(callID)) result.output += `\n\n${advice.get(callID)}`
      advice.delete(callID)
    },
    "experimental.session.compacting": async ({ sessionID }) => {
      await ask("PreCompact", sessionID)
      briefings.delete(sessionID)
    },
    event: async ({ event }) => {
      if (event.type !== "session.idle") return
      const id = event.properties.sessionID
      const { reason } = await ask("Stop", id)
      // A prompt would restart an agent that the user has interrupted, so this waits for the next turn.
      const body = { noReply: true, parts: [{ type: "text", text: reason }] }
      if (reason) await client.session.prompt({ path: { id }, body }).catch(() => {})
    },
  }
}
