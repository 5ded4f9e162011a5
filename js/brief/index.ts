export type {
  BootPacket,
  BootSection,
  BootSectionId,
  GitState,
  PrefixSection,
  PrefixViolation,
  ReadinessFacts,
  StablePrefix,
  StablePrefixOptions,
  TaskCard,
  TouchPoint,
} from "../generated/brief.js";
export { BOOT_PACKET_BUDGET, DEFAULT_BOOT_PRIORITY } from "../generated/brief.js";
export * from "./boot-packet.js";
export * from "./text.js";
