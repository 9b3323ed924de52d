// A plug-in whose action costs nothing, so that a call of it shows the cost of the path and its two journals.
import * as z from "zod/mini";

export default { name: "idle", description: "Does nothing.", effect: "act", input: z.object({}), run: () => "Done." };
