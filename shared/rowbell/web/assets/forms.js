// Conveniences. Every form works without them.
for (const form of document.querySelectorAll("form.bulk")) {
  const boxes = [...form.querySelectorAll("[name=anomalies]")];
  form.addEventListener("change", ({ target }) => {
    if (target.matches("[data-all]")) boxes.forEach((box) => (box.checked = target.checked));
    form.querySelector("[data-count]").textContent = `${boxes.filter((box) => box.checked).length} selected`;
  });
}

// An address with only the filters that were chosen is fit to pass on.
for (const form of document.querySelectorAll("form[role=search]")) {
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, text] of [...formData]) if (!text) formData.delete(name);
  });
}

for (const code of document.querySelectorAll(".code")) {
  const button = code.appendChild(Object.assign(document.createElement("button"), { type: "button", textContent: "Copy" }));
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(code.querySelector("pre").textContent);
    button.textContent = "Copied";
  });
}

const closeMenus = (keep) => document.querySelectorAll(".menu[open]").forEach((menu) => (menu.open = menu.contains(keep)));
addEventListener("click", ({ target }) => closeMenus(target));
addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus(null));

// So that "Saved" is not said again after a reload, or to whoever gets the link.
const address = new URL(location);
if (address.searchParams.has("done")) {
  address.searchParams.delete("done");
  history.replaceState(null, "", address);
}

// Waits for a job, less and less often, since a tab may be forgotten.
if (document.querySelector("[data-reload]")) {
  const wait = history.state?.wait ?? 700;
  history.replaceState({ wait: wait * 1.3 }, "");
  setTimeout(() => location.reload(), wait);
}
