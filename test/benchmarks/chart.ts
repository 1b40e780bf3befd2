const CONTENDERS = { wormhole: 'Wormhole', flink: 'Flink SQL', connect: 'Kafka Connect' };
const ENCODINGS = { plain: 'JSON without schemas', schemas: 'JSON with schemas', avro: 'Avro' };
const [WIDTH, BARS_LEFT, LONGEST_BAR, LINE] = [640, 130, 440, 28];

/** A group of bars for each encoding, all to one scale. The white ground keeps it legible on a dark page. */
export function chartOf(figures, changes) {
  const longest = Math.max(...Object.values(figures).map(({ seconds }) => seconds));
  const lines = Object.entries(ENCODINGS).flatMap(([encoding, title]) => [
    `<text x="16" y="2" font-weight="bold">Seconds for ${changes.toLocaleString('en-US')} changes in ${title}</text>`,
    ...Object.keys(CONTENDERS).flatMap((name) => {
      const own = figures[`${name} ${encoding}`];
      return own ? bar(name, own.seconds, longest) : [];
    }),
  ]);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${(lines.length + 1) * LINE}" font-family="sans-serif" font-size="14">`,
    '<title>Wormhole beside its peers. A shorter bar is better.</title>',
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...lines.map((line, index) => `<g transform="translate(0 ${(index + 1) * LINE})">${line}</g>`),
    '</svg>\n',
  ].join('\n');
}

function bar(name, seconds, longest) {
  const width = Math.round((seconds / longest) * LONGEST_BAR);
  return [
    `<text x="${BARS_LEFT - 8}" text-anchor="end">${CONTENDERS[name]}</text>`,
    `<rect x="${BARS_LEFT}" y="-15" width="${width}" height="20" fill="${name === 'wormhole' ? '#1864ab' : '#adb5bd'}"/>`,
    `<text x="${BARS_LEFT + width + 6}">${seconds.toFixed(1)}</text>`,
  ].join('');
}
