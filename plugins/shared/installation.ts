/** How to start `pleat hook`. `pleat install` writes this file anew, with the program's whole path. */
export const command: readonly [string, ...string[]] = ["pleat", "hook"];
