// The selection is the one card that the user has chosen, and how far they are with it:
//
//   reading ─ R, or a click in the box ─→ rejecting ─ Enter ─→ the call is rejected
//      └───── A, or Approve ────────────→ confirming ─ Ctrl+Enter, or Confirm ─→ the call is approved
//
// Only the user moves it to a card. When that call ends, the selection stays on it, so a key that was meant for one call
// cannot reach another. Typing cannot produce Ctrl+Enter, and Confirm is never where a click on Approve has just been.
export const selection = { card: null, step: null };

export function select(card, step = "reading") {
  Object.assign(selection, { card, step: card && step });
  dispatchEvent(new Event("selection"));
}

export const stepOf = (card) => (card === selection.card ? selection.step : null);
