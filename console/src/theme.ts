import { createTheme, type MantineThemeOverride } from '@mantine/core';

const compact = { defaultProps: { size: 'xs' } };
const INPUTS = [
  'Button',
  'TextInput',
  'PasswordInput',
  'Textarea',
  'NativeSelect',
  'Autocomplete',
  'Checkbox',
  'NumberInput',
  'SegmentedControl',
  'Pagination',
];

export const theme: MantineThemeOverride = createTheme({
  defaultRadius: 'sm',
  components: {
    ...Object.fromEntries(INPUTS.map((name) => [name, compact])),
    Text: { defaultProps: { size: 'sm' } },
    Anchor: { defaultProps: { size: 'sm' } },
    Stack: { defaultProps: { gap: 'sm' } },
    Group: { defaultProps: { gap: 'xs' } },
    Table: { defaultProps: { verticalSpacing: 6, fz: 'sm' } },
    // Locking the scroll would take a <style> element.
    Modal: { defaultProps: { lockScroll: false, size: 'lg', closeButtonProps: { 'aria-label': 'Close' } } },
  },
});
