const form = document.querySelector("form");

function show() {
  const choice = Object.fromEntries(new FormData(form));
  const isChosen = (element) => Object.entries(element.dataset).every(([key, value]) => choice[key] === value);
  for (const element of document.querySelectorAll("[data-unit], .panel")) {
    element.hidden = !isChosen(element);
  }
  for (const element of document.querySelectorAll(".line, .capacity")) {
    element.classList.toggle("chosen", isChosen(element));
  }
}

form.addEventListener("change", show);
form.hidden = false;
show();
