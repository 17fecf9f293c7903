// Made-up secrets, from a seed. They are put together here, so that no scanner finds one in this repository.
const ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

export function madeUp(seed: number) {
  let state = seed;
  /** Each part that no request may hold. */
  const values: string[] = [];
  const chance = (length: number, letters = ALPHABET) => {
    const pick = () => letters[(state = (state * 48271) % 2147483647) % letters.length];
    values.push(
      letters === ALPHABET
        ? `7q${Array.from({ length: length - 3 }, pick).join("")}X`
        : Array.from({ length }, pick).join(""),
    );
    return values.at(-1)!;
  };
  const keyLines = () => [
    "-----BEGIN PRIVATE KEY-----",
    ...[chance(64), chance(64), chance(64), `${chance(11)}=`],
    "-----END PRIVATE KEY-----",
  ];
  /** Texts whose secret is known by its form alone. */
  const forms = () => [
    `github("ghp_${chance(36)}")`,
    `slack xoxb-1234-${chance(24)}`,
    `stripe sk_live_${chance(24)}`,
    `maps AIza${chance(35)}`,
    `id AKIA${chance(16, "ABCDEFGHJKLMNPQRSTUVWXYZ234567")}`,
    `aws_secret_access_key = ${chance(40)}`,
    `jwt eyJ${chance(17)}.eyJ${chance(30)}.${chance(43)}`,
    `postgres://app:${chance(12)}@db.internal/app`,
    `redis://:${chance(10, "abcdefghijklmnopqrstuvwxyz")}@cache:6379`,
    `https://hooks.slack.com/services/T0ABC/B0ABC/${chance(24)}`,
    `https://discord.com/api/webhooks/1234567890/${chance(40)}`,
    `curl -H "Authorization: Bearer ${chance(32)}"`,
    `DB_PASSWORD=${chance(10, "abcdefghijklmnopqrstuvwxyz")}`,
    `  password: ${chance(14)}`,
    `{ "clientSecret": "${chance(32)}" }`,
    `<password>${chance(12)}</password>`,
    `"private_key": "${keyLines().join("\\n")}\\n"`,
    keyLines().join("\n"),
    keyLines()
      .map((line) => `  "${line}\\n" +`)
      .join("\n"),
  ];
  return { values, chance, keyLines, forms };
}
