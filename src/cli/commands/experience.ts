import { subcommands } from "../command.js";

export default subcommands("experience", {});
