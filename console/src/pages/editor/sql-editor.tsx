import type { Completion, CompletionContext, CompletionResult } from '@codemirror/autocomplete';
import { SQLDialect } from '@codemirror/lang-sql';
import { HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { type Diagnostic, setDiagnostics } from '@codemirror/lint';
import type { Extension, Text } from '@codemirror/state';
import { EditorView } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { basicSetup } from 'codemirror';
import { type ReactNode, useEffect, useRef } from 'react';
import type { PreviewError } from '../../api/types.ts';

interface Props {
  readonly label: string;
  /** Only the first is used. From then on the editor holds the text. */
  readonly initial: string;
  readonly completions: readonly Completion[];
  readonly error: PreviewError | undefined;
  readonly onChange: (text: string) => void;
}

const KEYWORDS =
  'select distinct from where group by having order limit as and or not in is null true false case when then else end between like rlike join left right full inner outer cross on union all except with lateral view over partition cast interval asc desc';
const SPARK = SQLDialect.define({
  keywords: KEYWORDS,
  identifierQuotes: '`',
  backslashEscapes: true,
  doubleQuotedStrings: true,
});

const LOOK = [
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: tags.keyword, color: 'var(--keyword)' },
      { tag: tags.string, color: 'var(--string)' },
      { tag: [tags.number, tags.bool, tags.null], color: 'var(--number)' },
      { tag: tags.comment, color: 'var(--mantine-color-dimmed)' },
    ]),
  ),
  EditorView.theme({
    '&': { border: '1px solid var(--mantine-color-default-border)', borderRadius: '4px', fontSize: '12.5px' },
    '&.cm-focused': { outline: '1px solid var(--mantine-color-blue-5)' },
    '.cm-scroller': { fontFamily: 'var(--mantine-font-family-monospace)', lineHeight: '1.6' },
    '.cm-content, .cm-gutter': { minHeight: '96px' },
    '.cm-cursor': { borderLeftColor: 'var(--mantine-color-text)' },
    '.cm-gutters, .cm-tooltip': {
      background: 'var(--canvas)',
      color: 'var(--mantine-color-text)',
      borderColor: 'var(--line)',
    },
    '.cm-activeLine, .cm-activeLineGutter': { background: 'transparent' },
    '.cm-selectionLayer .cm-selectionBackground': {
      background: 'var(--mantine-color-blue-light-hover) !important',
    },
  }),
];

export function SqlEditor(props: Props): ReactNode {
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const latest = useRef(props);
  latest.current = props;

  useEffect(() => {
    const element = host.current as HTMLDivElement;
    // Inside a shadow root, CodeMirror adopts its styles. Outside, it writes a <style>, which the policy forbids.
    const root = element.shadowRoot ?? element.attachShadow({ mode: 'open' });
    const editor = new EditorView({
      root,
      parent: root,
      doc: latest.current.initial,
      extensions: extensionsFor(() => latest.current),
    });
    view.current = editor;
    return () => editor.destroy();
  }, []);

  useEffect(() => {
    const editor = view.current;
    editor?.dispatch(
      setDiagnostics(editor.state, props.error ? [diagnosticOf(props.error, editor.state.doc)] : []),
    );
  }, [props.error]);

  return <div ref={host} />;
}

function extensionsFor(props: () => Props): Extension {
  const autocomplete = (context: CompletionContext): CompletionResult | null => {
    const word = context.matchBefore(/[\p{L}\p{N}_]+/u);
    return word || context.explicit
      ? { from: word?.from ?? context.pos, options: props().completions }
      : null;
  };
  return [
    basicSetup,
    SPARK.language,
    SPARK.language.data.of({ autocomplete }),
    LOOK,
    EditorView.lineWrapping,
    EditorView.contentAttributes.of({ 'aria-label': props().label }),
    EditorView.updateListener.of(
      ({ docChanged, state }) => docChanged && props().onChange(state.doc.toString()),
    ),
  ];
}

/** Marks the word that the error points at, or without a position, the whole query. */
function diagnosticOf({ line, column = 1, message }: PreviewError, text: Text): Diagnostic {
  if (line === undefined) return { from: 0, to: text.length, severity: 'error', message };
  const { from: start, to: end } = text.line(Math.min(Math.max(line, 1), text.lines));
  const from = Math.min(start + column - 1, end);
  const length = /^[\p{L}\p{N}_.]+|^\S/u.exec(text.sliceString(from, end))?.[0].length ?? 0;
  return { from, to: from + length, severity: 'error', message };
}
