const NAMES = { ours: 'Wormhole', spark: 'Spark', floor: 'Postgres alone' };
const [WIDTH, BARS_LEFT, LONGEST_BAR, LINE] = [640, 130, 440, 28];

/** Two groups of bars, each to its own scale. The white ground keeps it legible on a dark page. */
export function chartOf(results, changes) {
  const size = `${changes.toLocaleString('en-US')} changes`;
  const lines = [
    ...group(`Seconds for ${size} into Postgres`, results['end-to-end'].figures, 'seconds'),
    ...group(`CPU-seconds for ${size} with no sink`, results['no-sink'].figures, 'cpuSeconds'),
  ];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${(lines.length + 1) * LINE}" font-family="sans-serif" font-size="14">`,
    '<title>Wormhole beside Spark. A shorter bar is better.</title>',
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...lines.map((line, index) => `<g transform="translate(0 ${(index + 1) * LINE})">${line}</g>`),
    '</svg>\n',
  ].join('\n');
}

function group(title, figures, figure) {
  const longest = Math.max(...Object.values(figures).map((own) => own[figure]));
  const bars = Object.entries(figures).map(([name, { [figure]: value }]) => {
    const width = Math.round((value / longest) * LONGEST_BAR);
    return [
      `<text x="${BARS_LEFT - 8}" text-anchor="end">${NAMES[name]}</text>`,
      `<rect x="${BARS_LEFT}" y="-15" width="${width}" height="20" fill="${name === 'ours' ? '#1864ab' : '#adb5bd'}"/>`,
      `<text x="${BARS_LEFT + width + 6}">${value.toFixed(1)}</text>`,
    ].join('');
  });
  return [`<text x="16" y="2" font-weight="bold">${title}</text>`, ...bars];
}
