/** Return a test of whether a text holds every word of the query, whatever accents and punctuation. */
function searchFor(query) {
  // Letters that Unicode does not split into a plain one and an accent.
  const plain = { ø: "o", ł: "l", đ: "d", ð: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe", þ: "th" };
  const fold = (text) =>
    text
      .replace(/['’‘`´ʼʻ]/g, "")
      .normalize("NFKD")
      .toLowerCase()
      .replace(/\p{M}/gu, "")
      .replace(/[øłđðıßæœþ]/g, (letter) => plain[letter]);
  const words = fold(query).split(/[^\p{L}\p{N}@._]+|\.(?!\S)/u);
  return (text) => {
    const folded = fold(text);
    return words.every((word) => folded.includes(word));
  };
}
