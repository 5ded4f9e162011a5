// Puts what only JavaScript knows or holds in a form that Rust can read.
import { types } from "node:util";
import { AgentInvalidArgumentError } from "../generated/errors.js";
import { accountName, homeFolder, hostFolder } from "../host.js";
import { launcherPath } from "../launcher.js";
import type { Attachment, UserMessage } from "./types.js";

/** The facts about this process that a session starts from. */
export function runHost(): object {
  // Under jest `process.env` is a plain object, which keeps whatever a test assigns.
  const env = Object.fromEntries(Object.entries(process.env).map(([name, value]) => [name, value?.toString()]));
  return { env, cwd: hostFolder(), home: homeFolder(), user: accountName(), launcher: launcherPath() };
}

export function carriedMessage(message: UserMessage): object {
  if (typeof message !== "object" || message === null) return { text: message };
  return { ...message, attachments: carriedAttachments(message.attachments) };
}

/** Anything but a list goes as it is, for Rust to refuse. */
export function carriedAttachments(attachments: readonly Attachment[] | undefined): unknown {
  if (!Array.isArray(attachments)) return attachments;
  return Array.from(attachments, (attachment, index) => carriedBytes(attachment, `attachments[${index}]`));
}

/** `holder` with its `data`, if it has any, as base64. */
export function carriedBytes(holder: unknown, name: string): unknown {
  if (typeof holder !== "object" || holder === null) {
    throw new AgentInvalidArgumentError(`invalid ${name}: expected { path } or { data, mediaType }`);
  }
  const { data } = holder as { data?: unknown };
  if (data === undefined) return holder;
  if (!types.isUint8Array(data)) throw new AgentInvalidArgumentError(`invalid ${name}.data: expected a Uint8Array`);
  return { ...holder, data: Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString("base64") };
}
