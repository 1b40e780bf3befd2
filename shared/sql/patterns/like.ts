import { InvalidExpression } from '../../core/errors.ts';
import { limitedSearch } from '../../core/regex/regex.ts';

/**
 * Compiles a `like` pattern. The pieces between its `%` signs have fixed lengths, so taking the first
 * place that each one fits is always right, and no text can make the match backtrack.
 */
export function compileLike(pattern: string, escapeCharacter: string): (text: string) => boolean {
  const pieces = [''];
  const characters = [...pattern];
  for (let index = 0; index < characters.length; index++) {
    const character = characters[index];
    if (character === escapeCharacter) {
      const escaped = characters[++index] ?? '';
      if (!['%', '_', escapeCharacter].includes(escaped)) {
        throw new InvalidExpression(
          'In a "like" pattern, the escape character must come before "%", "_" or itself.',
        );
      }
      pieces[pieces.length - 1] += literal(escaped);
    } else if (character === '%') {
      pieces.push('');
    } else {
      pieces[pieces.length - 1] += character === '_' ? '.' : literal(character ?? '');
    }
  }
  const matchers = pieces.map(
    (piece, index) =>
      new RegExp(index === pieces.length - 1 ? `${piece}$` : piece, index === 0 ? 'suy' : 'gsu'),
  );
  const matches = (text: string): boolean => {
    let position = 0;
    return matchers.every((matcher) => {
      matcher.lastIndex = position;
      const isFound = matcher.test(text);
      position = matcher.lastIndex;
      return isFound;
    });
  };
  return (text) => limitedSearch(text.length * pattern.length, () => matches(text));
}

function literal(character: string): string {
  return `\\u{${character.codePointAt(0)?.toString(16)}}`;
}
