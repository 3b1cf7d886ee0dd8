"use strict";
// A page can't look for other files, so its own address tells whether it is still beside them.
document.documentElement.classList.toggle("at-home", /\/reports\/(index|(runs|studies)\/[^/]+)\.html$/.test(location.pathname));
