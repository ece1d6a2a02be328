// Shortens a command line without losing what tells it from the others.
const ROOM = 48; // characters, before those that tell it apart

// A piece is a word, or one step of a path, with the space or slash before it.
const piecesOf = command => command.match(/[ /][^ /]*|[^ /]+/g) ?? [];
const endsWord = (pieces, i) => !pieces[i + 1]?.startsWith('/');

/** The indexes of the first words, without their folders. */
function opening(pieces) {
    const ends = [...pieces.keys()].filter(i => endsWord(pieces, i));
    let length = 0;
    return ends.filter((i, rank) => {
        length += pieces[i].length;
        return length <= ROOM || rank === 0;
    });
}

function join(pieces, kept) {
    const gap = i => (i > 0 && !kept.includes(i - 1) ? '' : pieces[i].startsWith(' ') ? ' …' : '…');
    return pieces.map((piece, i) => (kept.includes(i) ? piece : gap(i))).join('').replace(/^…\//, '');
}

/** The indexes of the first piece that differs, of the end of its word, and of the word before, which may name the option. */
function difference(pieces, others) {
    const first = pieces.findIndex((piece, i) => piece !== others[i]);
    if (first < 0) return [];
    const end = pieces.findIndex((_, i) => i >= first && endsWord(pieces, i));
    return first > 0 && endsWord(pieces, first - 1) ? [first - 1, first, end] : [first, end];
}

export function shortCommand(command, commands) {
    if (command.length <= ROOM) return command;
    const pieces = piecesOf(command);
    const plain = some => join(some, opening(some));
    const name = plain(pieces);
    const namesakes = commands.map(piecesOf).filter(others => plain(others) === name);
    return join(pieces, [...opening(pieces), ...namesakes.flatMap(others => difference(pieces, others))]);
}
