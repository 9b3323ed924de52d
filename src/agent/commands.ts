/** Apart from the commands themselves, which load when the first one is given. */
export const isCommand = (text: string): boolean => /^\/[a-z]+(\s|$)/i.test(text);

/** How the requests begin that commands make. They are known by their words, so /retry and a restart keep them. */
export const EXECUTE = "Carry out this plan now:\n";
export const TRANSLATE = "Translate this text";

/** A stored request as it is quoted to the one who made it. */
export const asTyped = (request = ""): string => (request.startsWith(EXECUTE) ? "/execute" : request);
