// Makes each stock field a combobox. Nothing is ever chosen for the user: Enter alone sends what was typed.
{
  const PAUSE_MS = 60;
  let fields = 0;

  const element = (tag, properties, ...children) => {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  };

  const suggestFor = (input) => {
    if (input.hasAttribute("role")) return;
    const label = input.closest("label");
    const name = label.querySelector("span").textContent;
    const list = element("ul", {id: `suggestions-${++fields}`, className: "suggestions", hidden: true, tabIndex: -1});
    const status = element("small", {className: "found"});
    list.setAttribute("role", "listbox");
    list.setAttribute("aria-label", name);
    status.setAttribute("role", "status");
    label.append(list, status);
    // The list is inside the label, and must not become part of the field's name.
    const attributes = {role: "combobox", "aria-label": name, "aria-autocomplete": "list", "aria-controls": list.id};
    for (const attribute of Object.entries(attributes)) input.setAttribute(...attribute);

    let matches = [];
    let active = -1;
    let asked = null;
    let request, timer;

    const activate = (index) => {
      active = index;
      [...list.children].forEach((option, place) => option.setAttribute("aria-selected", place === index));
      if (index < 0) return input.removeAttribute("aria-activedescendant");
      input.setAttribute("aria-activedescendant", list.children[index].id);
      list.children[index].scrollIntoView({block: "nearest"});
    };

    const show = (found, summary = "") => {
      matches = found;
      list.replaceChildren(...found.map((match, index) => {
        const detail = element("small", {}, [match.code, match.detail].filter(Boolean).join(" · "));
        const option = element("li", {id: `${list.id}-${index}`}, element("b", {}, match.name), " ", detail);
        option.setAttribute("role", "option");
        option.addEventListener("click", () => choose(match));
        return option;
      }));
      list.hidden = !found.length;
      input.setAttribute("aria-expanded", !list.hidden);
      status.textContent = summary;
      activate(-1);
    };

    const dropRequest = () => {
      clearTimeout(timer);
      request?.abort();
    };

    const close = () => {
      dropRequest();
      asked = null;
      show([]);
    };

    const choose = (match) => {
      // Leaving the field ends a syllable that is being composed, which would otherwise be added to the choice.
      input.blur();
      close();
      if (input.form.getAttribute("action") === "/stocks") {
        return location.assign(`/stocks/${encodeURIComponent(match.stock)}`);
      }
      input.value = match.label;
      asked = match.label.trim();
      input.dispatchEvent(new Event("input", {bubbles: true}));
      input.focus();
    };

    const fetchMatches = async (q) => {
      const {signal} = (request = new AbortController());
      try {
        const reply = await fetch("/api/search?" + new URLSearchParams({q, lang: document.documentElement.lang}), {signal});
        if (!reply.ok) throw new Error(reply.statusText);
        const answer = await reply.json();
        if (!signal.aborted) show(answer.matches, answer.summary);
      } catch {
        // The form still works, and leads to the login if that has expired.
        if (!signal.aborted) close();
      }
    };

    const ask = () => {
      const typed = input.value.trim();
      // The end of a composition reports the same text again.
      if (typed === asked) return;
      if (!typed) return close();
      dropRequest();
      activate(-1);
      asked = typed;
      timer = setTimeout(fetchMatches, PAUSE_MS, typed);
    };

    input.addEventListener("input", ask);
    input.addEventListener("blur", close);
    input.addEventListener("keydown", (event) => {
      // These keys belong to the input method. Safari tells so only by the code.
      if (event.isComposing || event.keyCode === 229) return;
      const step = {ArrowDown: 1, ArrowUp: -1}[event.key];
      if (step && list.hidden) ask();
      else if (step) activate(active < 0 && step < 0 ? matches.length - 1 : (active + step + matches.length) % matches.length);
      else if (event.key === "Enter" && active >= 0) choose(matches[active]);
      else if (event.key === "Escape") close();
      else return;
      event.preventDefault();
    });
    input.form.addEventListener("submit", close);
    // A tap on the list leaves the focus in the field.
    for (const type of ["mousedown", "click"]) list.addEventListener(type, (event) => event.preventDefault());
    show([]);
  };

  document.querySelectorAll("label.stock input").forEach(suggestFor);
  // A page that follows its work replaces its forms.
  document.addEventListener("focusin", ({target}) => target.matches("label.stock input") && suggestFor(target));
}
