import { InvalidExpression, RowError } from '../../core/errors.ts';
import { TimeZone } from '../../core/values/time-zone.ts';

/** Java knows regions by their exact spelling, and reads other abbreviations, such as BST, in its own way. */
const SAME_IN_JAVA = /^(UTC?|GMT|Z|[CEMW]ET|[PMCEJ]ST|[A-Z][\w-]*\/[A-Z][\w+\-/]*|.*\d)$/;

/** In text that a pattern reads, an abbreviation stands for its region, whether or not it is summer there. */
const ABBREVIATED = new Map([
  ['P', 'America/Los_Angeles'],
  ['M', 'America/Denver'],
  ['C', 'America/Chicago'],
  ['E', 'America/New_York'],
]);

function knownZone(name: string): TimeZone | undefined {
  return SAME_IN_JAVA.test(name) ? TimeZone.named(name) : undefined;
}

export function zoneNamed(name: string): TimeZone {
  const zone = knownZone(name);
  if (!zone)
    throw new InvalidExpression(`"${name}" is not a time zone. Use a region such as Europe/Oslo, or +08:00.`);
  return zone;
}

/** The zone that the pattern letters `z` and `V` read. Spark may know one that is unknown here, so null would mislead. */
export function writtenZone(text: string, letter: string): TimeZone {
  const region = letter === 'z' ? ABBREVIATED.get(/^(\w)[SD]T$/.exec(text)?.[1] ?? '') : undefined;
  const zone = knownZone(region ?? text);
  if (!zone)
    throw new RowError(
      'BAD_ARGUMENT',
      'The text has a time zone that is not known here. Use a region or an offset.',
    );
  return zone;
}

/** What the letter `z` writes. Outside UTC and the United States, Java's names are not those of JavaScript. */
export function zoneNameWriter(timeZone: TimeZone, style: 'short' | 'long'): (datetime: string) => string {
  if (timeZone !== TimeZone.UTC && ![...ABBREVIATED.values()].includes(timeZone.name))
    throw new InvalidExpression(
      '"z" cannot write the name of this time zone. Use VV for its region, or XXX for its offset.',
    );
  const format = new Intl.DateTimeFormat('en-US', { timeZone: timeZone.name, timeZoneName: style });
  return (datetime) => format.formatToParts(timeZone.epochSeconds(datetime) * 1000).at(-1)?.value ?? '';
}
