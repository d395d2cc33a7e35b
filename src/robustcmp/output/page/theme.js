// The button that switches between light and dark. The choice holds for later pages too.

const THEME_KEY = "robustcmp-theme";

// A sandboxed or private page may have no storage, and then only forgets the choice.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function setUpTheme() {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (dataset.theme === "system" ? system.matches : dataset.theme === "dark");
  const offerOther = () => (byId("theme").textContent = isDark() ? "Light" : "Dark");
  dataset.theme = withStorage((storage) => storage.getItem(THEME_KEY)) ?? dataset.theme;
  byId("theme").addEventListener("click", () => {
    dataset.theme = isDark() ? "light" : "dark";
    withStorage((storage) => storage.setItem(THEME_KEY, dataset.theme));
    offerOther();
  });
  system.addEventListener("change", offerOther);
  offerOther();
}

setUpTheme();
