/** Apart from the commands themselves, which load when the first one is given. */
export const isCommand = (text: string): boolean => /^\/[a-z]+(\s|$)/i.test(text);
