/** Ten characters that stand for `text`: 51 bits from two multiplicative hashes. Ids rely on it never changing. */
export function fingerprint(text: string): string {
  let [high, low] = [0x811c9dc5, 0x9e3779b9];
  for (let n = 0; n < text.length; n++) {
    high = Math.imul(high ^ text.charCodeAt(n), 0x01000193);
    low = Math.imul(low ^ text.charCodeAt(n), 0x5bd1e995);
    low ^= low >>> 15;
  }
  return ((high >>> 13) * 2 ** 32 + (low >>> 0)).toString(36).padStart(10, "0");
}
