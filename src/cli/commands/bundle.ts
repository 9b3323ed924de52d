import type { Command } from "../command.js";

const command: Command = async () => 1;

export default command;
