# What worlds/pictures.py draws. A change here changes frames, and so what every trained adapter sees.

# Objects that Twemoji has (Twitter, Inc. and other contributors, CC BY 4.0).
emoji:
  alarmclock: ⏰
  apple: 🍎
  basketball: 🏀
  bathtub: 🛁
  book: 📖
  boots: 🥾
  box: 📦
  bread: 🍞
  candle: 🕯
  cd: 💿
  cellphone: 📱
  creditcard: 💳
  cup: 🥤
  dishsponge: 🧽
  egg: 🥚
  houseplant: 🪴
  kettle: 🫖
  keychain: 🔑
  knife: 🔪
  laptop: 💻
  lettuce: 🥬
  mirror: 🪞
  newspaper: 📰
  painting: 🖼
  pen: 🖊
  pencil: ✏
  plunger: 🪠
  potato: 🥔
  saltshaker: 🧂
  soapbar: 🧼
  soapbottle: 🧴
  spoon: 🥄
  statue: 🗿
  teddybear: 🧸
  television: 📺
  toiletpaper: 🧻
  tomato: 🍅
  vase: 🏺
  watch: ⌚
  window: 🪟
  winebottle: 🍾

# The other objects, as SVG in a square of 36.
drawn:
  baseballbat: >-
    <g transform="rotate(45 18 18)"><path d="M14.5-1q3.5-4 7 0q.5 14-2.3 26v13h-2.4v-13q-2.8-12-2.3-26" fill="#d99e5b"/>
    <path d="M16.7 27h2.6v11h-2.6z" fill="#31373d"/><rect x="15.5" y="37.5" width="5" height="2" rx="1" fill="#a5682a"/></g>
  bowl: >-
    <path d="M12 27h12v4H12z" fill="#226699"/><path d="M1 13a17 16 0 0 0 34 0z" fill="#3b88c3"/>
    <ellipse cx="18" cy="13" rx="17" ry="6" fill="#bbddf5"/><ellipse cx="18" cy="13.5" rx="15" ry="4.5" fill="#77b3e0"/>
  butterknife: >-
    <g transform="rotate(45 18 18)"><path d="M16 19V-1q1-4 3.5-1q3.5 8 1.5 21z" fill="#aab8c2" stroke="#66757f" stroke-width=".5"/>
    <rect x="15.8" y="18" width="3.8" height="21" rx="1.9" fill="#8899a6" stroke="#66757f" stroke-width=".5"/></g>
    <path d="M19 27l5-3h11l-4 3z" fill="#fff0a8"/><path d="M19 27h12v6H19z" fill="#ffd84d"/><path d="M31 27l4-3v6l-4 3z" fill="#e8b923"/>
  cloth: >-
    <path d="M4 7q7-4 14-1t14-1q-2 12 2 23q-8 5-16 2t-16 2q4-13 2-25" fill="#ea596e"/>
    <path d="M11 5q1 13-1 24M18 6v24M25 7q0 12 2 24M4 13q14-2 28-1M4 19q14-2 28-1M3 25q15-2 30-1" stroke="#fff" stroke-width="1.8" opacity=".7" fill="none"/>
  curtains: >-
    <path d="M6 4h24v26H6z" fill="#bbddf5"/><path d="M2 3h15q-1 12-9 18q3 6 3 14H2zM34 3H19q1 12 9 18q-3 6-3 14h9z" fill="#be1931"/>
    <path d="M6 4q0 10-2 17M11 4q0 10-5 17M30 4q0 10 2 17M25 4q0 10 5 17" stroke="#7c0f20" fill="none"/><path d="M0 2h36v2H0z" fill="#662113"/>
  desklamp: >-
    <path d="M18 15l-2 15h19l-8-21z" fill="#ffe98a" opacity=".6"/><path d="M10 32L4 18L16 6" stroke="#31373d" stroke-width="2" fill="none"/>
    <circle cx="23" cy="13" r="3.2" fill="#ffcc4d"/><path d="M14 4q3-3 6 0q7-1 11 5l-15 9q-3-6-1-10z" fill="#dd2e44"/>
    <circle cx="4" cy="18" r="2" fill="#dd2e44"/><path d="M2 35q0-5 9-5t9 5z" fill="#dd2e44"/>
  floorlamp: >-
    <path d="M17.2 11h1.6v23h-1.6z" fill="#31373d"/><path d="M13 1h10l4 11H9z" fill="#ffcc4d"/>
    <ellipse cx="18" cy="34" rx="6" ry="1.6" fill="#31373d"/>
  fork: >-
    <path transform="rotate(30 18 18)" fill="#99aab5" stroke="#66757f" stroke-width=".4"
    d="M12.5-1h1.6v9h1.5v-9h1.6v9h1.6v-9h1.6v9h1.5v-9h1.6v11q0 4-4.2 6l1 19q-2.3 3-4.6 0l1-19q-4.2-2-4.2-6z"/>
  glassbottle: >-
    <path d="M15.5 3h5v7q5 4 5 9v14q0 2-2 2h-11q-2 0-2-2v-14q0-5 5-9z" fill="#c9ecf2" stroke="#4fa3b5"/>
    <path d="M13.5 19v12" stroke="#fff" stroke-width="1.6" stroke-linecap="round"/><rect x="14.8" y="1" width="6.4" height="3" rx="1" fill="#4fa3b5"/>
  handtowel: >-
    <circle cx="18" cy="7" r="5.5" fill="none" stroke="#8899a6" stroke-width="1.5"/><path d="M13 10h10q4 8 5 23H8q1-15 5-23" fill="#78b159"/>
    <path d="M8.5 26h19M8.3 29h19.4" stroke="#fff" stroke-width="1.4"/><path d="M16 11l-2 13M20 11l2 13" stroke="#5c913b"/>
    <path d="M8 34h20" stroke="#78b159" stroke-width="2" stroke-dasharray=".7"/>
  ladle: >-
    <path d="M19 25L25 4q2-4 5-2q2 2 0 5" fill="none" stroke="#66757f" stroke-width="2.4" stroke-linecap="round"/>
    <path d="M2 25a9.5 10 0 0 0 19 0z" fill="#8899a6"/><ellipse cx="11.5" cy="25" rx="9.5" ry="3" fill="#ccd6dd" stroke="#66757f" stroke-width=".6"/>
  mug: >-
    <path d="M25 12h3q6 0 6 7t-6 7h-3" fill="none" stroke="#be1931" stroke-width="3.2"/><path d="M3 7h23v22q0 5-11.5 5T3 29z" fill="#dd2e44"/>
    <ellipse cx="14.5" cy="7" rx="11.5" ry="3.6" fill="#f5f8fa"/><ellipse cx="14.5" cy="7.4" rx="9.6" ry="2.4" fill="#662113"/>
    <path d="M7 14v13" stroke="#f4abba" stroke-width="1.5" stroke-linecap="round"/>
  pan: >-
    <path d="M22 16L34 8" stroke="#8a4b38" stroke-width="3.6" stroke-linecap="round"/><path d="M0 21q1 10 13 10t13-10z" fill="#292f33"/>
    <ellipse cx="13" cy="21" rx="13" ry="7.5" fill="#8899a6"/><ellipse cx="13" cy="21" rx="12" ry="6.6" fill="#292f33"/>
    <ellipse cx="13" cy="22.5" rx="9" ry="4.5" fill="#4b555d"/>
  papertowelroll: >-
    <ellipse cx="16" cy="33" rx="11" ry="2.5" fill="#a5682a"/><path d="M23 8h9v22h-9z" fill="#fff" stroke="#99aab5" stroke-width=".6"/>
    <path d="M9 6h14v25q-7 3-14 0z" fill="#fff" stroke="#99aab5" stroke-width=".6"/>
    <ellipse cx="16" cy="6" rx="7" ry="2" fill="#e1e8ed" stroke="#99aab5" stroke-width=".6"/><rect x="15" y="0" width="2" height="6.5" rx="1" fill="#a5682a"/>
    <path d="M10 13h21M10 19h21M10 25h21" stroke="#88c9f9" stroke-dasharray="1 2"/>
  peppershaker: >-
    <path d="M12 11h12l3 21q0 3-3 3H12q-3 0-3-3z" fill="#e1e8ed" stroke="#8899a6" stroke-width=".6"/><path d="M12.3 16h11.4l2.2 17H10.1z" fill="#31373d"/>
    <path d="M12 11V8q0-6 6-6t6 6v3z" fill="#8899a6"/><path d="M15.5 5h5.5M14 7.5h9" stroke="#292f33" stroke-linecap="round" stroke-dasharray="0 2.5"/>
    <path d="M14 20h9M13 24h11M12.5 28h12M13 31h11" stroke="#99aab5" stroke-width=".8" stroke-linecap="round" stroke-dasharray="0 2.3"/>
  pillow: >-
    <path d="M1 7q5 2 17 0t17 0q-3 6-1 11t1 11q-7-1-17 1T1 29q2-5 0-11T1 7" fill="#e9e2fb" stroke="#9f88d6" stroke-width=".8"/>
    <path d="M2 8l5 4M34 8l-5 4M2 28l5-4M34 28l-5-4M11 22q7 3 14 0" stroke="#b9a6e6" fill="none"/>
  plate: >-
    <ellipse cx="18" cy="19.5" rx="17.5" ry="12" fill="#aab8c2"/><ellipse cx="18" cy="18" rx="17.5" ry="12" fill="#fff" stroke="#aab8c2" stroke-width=".5"/>
    <ellipse cx="18" cy="18" rx="15.5" ry="10.3" fill="none" stroke="#3b88c3" stroke-width=".8"/>
    <ellipse cx="18" cy="18.3" rx="10.5" ry="6.6" fill="#eef2f5" stroke="#ccd6dd" stroke-width=".6"/>
  pot: >-
    <path d="M6 18H1v3h5M30 18h5v3h-5" fill="none" stroke="#292f33" stroke-width="1.8" stroke-linejoin="round"/>
    <path d="M5 14h26v15q0 4-4 4H9q-4 0-4-4z" fill="#8899a6"/><path d="M9 17v12" stroke="#e1e8ed" stroke-width="2" stroke-linecap="round"/>
    <path d="M4 14q2-6 14-6t14 6z" fill="#aab8c2"/><path d="M3.5 13.5h29V15h-29z" fill="#66757f"/><rect x="15" y="4.5" width="6" height="3.5" rx="1.5" fill="#292f33"/>
  remotecontrol: >-
    <g transform="rotate(20 18 18)"><rect x="11.5" y="1" width="13" height="34" rx="3" fill="#292f33"/><circle cx="14.8" cy="4.8" r="1.5" fill="#dd2e44"/>
    <circle cx="21.2" cy="4.8" r="1.2" fill="#78b159"/><circle cx="18" cy="12" r="3.3" fill="none" stroke="#aab8c2" stroke-width="2"/>
    <path d="M14.6 20h7M14.6 23.6h7M14.6 27.2h7M14.6 30.8h7" stroke="#e1e8ed" stroke-width="2.2" stroke-linecap="round" stroke-dasharray="0 3.4"/></g>
  scrubbrush: >-
    <path d="M4 25h28" stroke="#ffcc4d" stroke-width="9" stroke-dasharray="1.2 .6"/><rect x="2" y="16" width="32" height="5.5" rx="2.7" fill="#3b88c3"/>
    <path d="M8 17q0-7 7-7h12" fill="none" stroke="#3b88c3" stroke-width="3.5" stroke-linecap="round"/>
  sink: >-
    <path d="M18 16V6q0-4 4-4t4 5" fill="none" stroke="#66757f" stroke-width="2.2"/><path d="M11 13h4v3h-4zM21 13h4v3h-4z" fill="#66757f"/>
    <path d="M14 26h8l1 10H13z" fill="#ccd6dd"/><path d="M2 18a16 11 0 0 0 32 0z" fill="#f5f8fa" stroke="#99aab5" stroke-width=".6"/>
    <ellipse cx="18" cy="18" rx="16" ry="3" fill="#bbddf5" stroke="#99aab5" stroke-width=".6"/>
  spatula: >-
    <g transform="rotate(35 18 18)"><path d="M11.5 0q0-2 2-2h9q2 0 2 2l-1 12l-4.5 3v8h-2v-8l-4.5-3z" fill="#66757f"/>
    <path d="M14.8 1v9M18 1v9M21.2 1v9" stroke="#f5f8fa" stroke-width="1.3" stroke-linecap="round"/><rect x="16" y="22" width="4" height="16" rx="2" fill="#dd2e44"/></g>
  spraybottle: >-
    <path d="M18 11h6v3q5 5 5 11v8q0 2-2 2H14q-2 0-2-2v-8q6-5 6-11z" fill="#55acee"/><path d="M15 24h11v8H15z" fill="#fff"/>
    <path d="M11 2h13q4 1 4 5l-4 1v3h-6V7h-7z" fill="#dd2e44"/><path d="M16 7q0 4-4 7" fill="none" stroke="#dd2e44" stroke-width="2"/>
    <path d="M8.5 3h2.5v3H8.5z" fill="#31373d"/><path d="M7 4L1 1M7 4.5H0M7 5L1 8" stroke="#55acee" stroke-dasharray="1"/>
  tennisracket: >-
    <g transform="rotate(40 18 18)"><path d="M12 1v15M15-1v20M18-2v22M21-1v20M24 1v15M11 3h14M10 6h16M10 9h16M10 12h16M11 15h14" stroke="#8899a6" stroke-width=".5"/>
    <ellipse cx="18" cy="9" rx="8.5" ry="11" fill="none" stroke="#dd2e44" stroke-width="1.8"/>
    <path d="M13 18l5 9l5-9" fill="none" stroke="#dd2e44" stroke-width="1.5"/><rect x="16.4" y="26" width="3.2" height="13" rx="1" fill="#292f33"/></g>
  tissuebox: >-
    <path d="M2 19l6-5h26l-6 5z" fill="#a6e0d8"/><path d="M2 19h26v13H2z" fill="#4fbfae"/><path d="M28 19l6-5v12l-6 6z" fill="#2f9484"/>
    <ellipse cx="18" cy="16.6" rx="7" ry="1.4" fill="#1d6358"/><path d="M14 17Q13 9 8 6q6 1 9-4q3 5 10 4q-5 5-5 11z" fill="#fff" stroke="#aab8c2" stroke-width=".5"/>
    <path d="M6 23h20M9 28h17" stroke="#fff" stroke-width="2.2" stroke-linecap="round" stroke-dasharray="0 6"/>
  towel: >-
    <path d="M1 5h34" stroke="#8899a6" stroke-width="2" stroke-linecap="round"/><path d="M9 5h21v29H9z" fill="#226699"/>
    <path d="M6 6q0-3 3-3h18q2 0 2 2h-2v25H6z" fill="#55acee"/><path d="M6 23h21M6 26h21" stroke="#fff" stroke-width="1.4"/>
  wateringcan: >-
    <path d="M27 15q8-1 7 6t-7 7M14 13q5-12 11 0" fill="none" stroke="#3e721d" stroke-width="2"/><path d="M13 28L4 13" stroke="#5c913b" stroke-width="3"/>
    <path d="M0 13l7-5l-1 7z" fill="#3e721d"/><path d="M12 13h15l1 19H11z" fill="#77b255"/>

# Types that keep a small label, because SmolVLM-500M neither names their picture nor says yes to it, even
# alone and at full size.
labelled: [cloth, dishsponge, handtowel, ladle, mirror, potato, spoon, watch, window]

# Furniture, as SVG in a frame of 64 by 54. Objects lie within `zone`: left, top, right, bottom. `shut` is drawn over it.
furniture:
  room:
    types: [room]
    zone: [4, 4, 60, 50]
    svg: >-
      <path d="M0 54l10-12h44l10 12z" fill="#d8c3a0"/><path d="M10 0v42M54 0v42" stroke="#d5cfc4" stroke-width=".5"/>
      <path d="M26 16h13v26H26z" fill="#c49a6c"/><circle cx="36.5" cy="30" r=".8" fill="#66757f"/>
  table:
    types: [diningtable, coffeetable, sidetable]
    zone: [3, 2, 61, 41]
    svg: >-
      <path d="M3 44h4v10H3zM57 44h4v10h-4z" fill="#a97c50"/><path d="M4 6h56l4 36H0z" fill="#f5ead3"/><path d="M0 42h64v3H0z" fill="#c49a6c"/>
  counter:
    types: [countertop]
    zone: [2, 2, 62, 41]
    svg: >-
      <path d="M2 6h60l2 35H0z" fill="#dfe3e0"/><path d="M0 41h64v2H0z" fill="#9aa5a0"/><path d="M1 43h62v11H1z" fill="#c49a6c"/>
      <path d="M22 43v11M42 43v11M18 46v4M26 46v4M46 46v4" stroke="#7d5a36" stroke-width=".7"/>
  desk:
    types: [desk, dresser, tvstand]
    zone: [3, 2, 61, 39]
    svg: >-
      <path d="M4 6h56l4 33H0z" fill="#f3e6cd"/><path d="M0 39h64v2H0z" fill="#8a6238"/><path d="M2 41h60v13H2z" fill="#b98c5a"/>
      <path d="M4 42.5h27v5H4zM33 42.5h27v5H33zM4 49h27v5H4zM33 49h27v5H33z" fill="#cfa877"/>
      <path d="M15 45h5M44 45h5M15 51.5h5M44 51.5h5" stroke="#5d4024"/>
  shelf:
    types: [shelf]
    zone: [6, 10, 58, 42]
    svg: >-
      <path d="M2 0h60v54H2z" fill="#f7eedc"/><path d="M2 0h2.5v54H2zM59.5 0H62v54h-2.5zM2 5h60v2.5H2zM2 42h60v2.5H2z" fill="#a97c50"/>
  cart:
    types: [cart]
    zone: [7, 6, 57, 42]
    svg: >-
      <path d="M7 14h50l2 28H5z" fill="#dde5ea"/><path d="M1 5h4v43h54V14M5 42h54" fill="none" stroke="#8899a6" stroke-width="1.6"/>
      <circle cx="11" cy="51" r="3" fill="#31373d"/><circle cx="53" cy="51" r="3" fill="#31373d"/>
  cabinet:
    types: [cabinet]
    zone: [10, 6, 54, 47]
    svg: >-
      <path d="M7 3h50v48H7z" fill="#f7eedc" stroke="#a97c50" stroke-width="2"/><path d="M7 3L0 0v54l7-3zM57 3l7-3v54l-7-3z" fill="#c49a6c"/>
    shut: >-
      <path d="M7 3h50v48H7z" fill="#c49a6c" stroke="#8a6238" stroke-width="2"/>
      <path d="M32 3v48M11 7h16v40H11zM37 7h16v40H37z" fill="none" stroke="#8a6238" stroke-width=".7"/><path d="M29.5 23v8M34.5 23v8" stroke="#31373d" stroke-width="1.2"/>
  drawer:
    types: [drawer]
    zone: [7, 8, 57, 41]
    svg: >-
      <path d="M5 0h54v12H5z" fill="#b98c5a"/><path d="M9 6h46l6 36H3z" fill="#f7eedc" stroke="#a97c50" stroke-width="1.5"/>
      <path d="M1 42h62v12H1z" fill="#cfa877"/><path d="M26 48h12" stroke="#5d4024" stroke-width="1.6" stroke-linecap="round"/>
    shut: >-
      <path d="M5 4h54v47H5z" fill="#b98c5a"/><path d="M8 7h48v12H8zM8 21.5h48v12H8zM8 36h48v12H8z" fill="#cfa877"/>
      <path d="M27 13h10M27 27.5h10M27 42h10" stroke="#5d4024" stroke-width="1.6" stroke-linecap="round"/>
  fridge:
    types: [fridge]
    zone: [7, 4, 51, 50]
    svg: >-
      <rect x="4" y="1" width="50" height="52" rx="3" fill="#e2f1fa" stroke="#aab8c2" stroke-width="2"/><path d="M5 18h48M5 35h48" stroke="#bcd6e6"/>
      <path d="M54 1l9-1v54l-9-1z" fill="#ccd6dd"/><path d="M55 14h7M55 28h7M55 42h7" stroke="#fff" stroke-width="3"/>
    shut: >-
      <rect x="17" y="1" width="30" height="52" rx="3" fill="#dfe6ea" stroke="#8899a6"/><path d="M17 19h30" stroke="#8899a6"/>
      <path d="M21 8v8M21 23v13" stroke="#55626b" stroke-width="1.5" stroke-linecap="round"/>
  microwave:
    types: [microwave]
    zone: [10, 13, 48, 42]
    svg: >-
      <rect x="6" y="9" width="56" height="37" rx="2" fill="#aab8c2"/><path d="M9 12h40v31H9z" fill="#fbf6dd"/><path d="M7 9L0 5v45l7-4z" fill="#55626b"/>
      <path d="M52 13h8v4h-8z" fill="#2f5d3a"/><circle cx="56" cy="25" r="3" fill="#31373d"/><circle cx="56" cy="35" r="3" fill="#31373d"/>
    shut: >-
      <rect x="4" y="9" width="56" height="37" rx="2" fill="#aab8c2"/><rect x="8" y="13" width="35" height="29" rx="2" fill="#31373d"/>
      <path d="M46 15v25" stroke="#55626b" stroke-width="1.5"/><path d="M50 13h8v4h-8z" fill="#2f5d3a"/>
      <circle cx="54" cy="25" r="3" fill="#31373d"/><circle cx="54" cy="35" r="3" fill="#31373d"/>
  safe:
    types: [safe]
    zone: [12, 9, 50, 45]
    svg: >-
      <rect x="8" y="5" width="46" height="44" rx="2" fill="#dde3e7" stroke="#55626b" stroke-width="5"/><path d="M56 3l8-3v54l-8-3z" fill="#66757f"/>
    shut: >-
      <rect x="9" y="4" width="46" height="46" rx="3" fill="#55626b"/><rect x="13" y="8" width="38" height="38" rx="2" fill="#76858f"/>
      <circle cx="30" cy="27" r="7" fill="#31373d" stroke="#e1e8ed" stroke-width="2" stroke-dasharray=".7 1.5"/><path d="M44 21v12" stroke="#e1e8ed" stroke-width="2"/>
  bed:
    types: [bed]
    zone: [6, 11, 58, 47]
    svg: >-
      <path d="M7 14V5q25-9 50 0v9z" fill="#a97c50"/><path d="M7 10h50l6 37H1z" fill="#fdfdfd"/><path d="M5.5 19h53L63 47v4H1v-4z" fill="#cfe3f5"/>
      <path d="M0 48h64v4H0zM0 44h3v10H0zM61 44h3v10h-3z" fill="#a97c50"/>
  sofa:
    types: [sofa, armchair, ottoman]
    zone: [8, 7, 56, 44]
    svg: >-
      <path d="M7 49h3v5H7zM54 49h3v5h-3z" fill="#7d5a36"/><rect x="5" y="4" width="54" height="30" rx="6" fill="#b9d4b4"/>
      <rect x="5" y="28" width="54" height="22" rx="3" fill="#cde3c8"/><path d="M32 5v39M6 44h52" stroke="#9dbd97" stroke-width=".6"/>
      <rect y="20" width="8" height="30" rx="4" fill="#9dbd97"/><rect x="56" y="20" width="8" height="30" rx="4" fill="#9dbd97"/>
  toilet:
    types: [toilet]
    zone: [7, 1, 57, 33]
    svg: >-
      <g fill="#fdfdfd" stroke="#aab8c2" stroke-width=".7"><rect x="11" y="15" width="42" height="21" rx="2"/><rect x="9" y="12" width="46" height="4" rx="1.5"/>
      <path d="M16 39q1 8 10 10l-2 5h16l-2-5q9-2 10-10z"/><ellipse cx="32" cy="39" rx="16" ry="5"/></g><ellipse cx="32" cy="39" rx="11" ry="3" fill="#bbddf5"/>
  sink:
    types: [sinkbasin, sink]
    zone: [7, 15, 57, 49]
    svg: >-
      <path d="M0 9h64v45H0z" fill="#dfe3e0"/><rect x="5" y="14" width="54" height="36" rx="6" fill="#d3e2ec" stroke="#8899a6" stroke-width="1.5"/>
      <circle cx="32" cy="42" r="2" fill="#8899a6"/><path d="M30 12V5q0-4 5-4t5 7" fill="none" stroke="#66757f" stroke-width="2.2"/>
      <path d="M21 9h5v3h-5zM43 9h5v3h-5z" fill="#66757f"/>
  bathtub:
    types: [bathtubbasin, bathtub]
    zone: [8, 9, 58, 42]
    svg: >-
      <path d="M5 24V5q0-4 5-4t5 4" fill="none" stroke="#8899a6" stroke-width="1.6"/><path d="M12 48l-2 6M52 48l2 6" stroke="#8899a6" stroke-width="3"/>
      <g stroke="#aab8c2" stroke-width=".7"><path d="M1 26q1 23 15 23h32q14 0 15-23z" fill="#fdfdfd"/><ellipse cx="32" cy="26" rx="31" ry="11" fill="#d6ecfa"/></g>
  bin:
    types: [garbagecan, laundryhamper]
    zone: [13, 3, 51, 40]
    svg: >-
      <path d="M10 12l6 41h32l6-41z" fill="#c6d0d6"/><path d="M19 20l3 30M28 20l1 30M36 20l-1 30M45 20l-3 30" stroke="#a3b0b8" stroke-width="1.3"/>
      <ellipse cx="32" cy="12" rx="22" ry="6" fill="#dfe5e9" stroke="#8899a6" stroke-width="1.5"/>
  stove:
    types: [stoveburner]
    zone: [8, 4, 56, 35]
    svg: >-
      <path d="M8 8h48l5 27H3z" fill="#e6eaed"/><path d="M3 35h58v19H3z" fill="#ccd6dd"/><path d="M10 44h44v10H10z" fill="#4b555d"/>
      <g fill="none" stroke="#8899a6" stroke-width="1.5"><ellipse cx="21" cy="15" rx="7" ry="3"/><ellipse cx="43" cy="15" rx="7" ry="3"/>
      <ellipse cx="19" cy="27" rx="8" ry="4"/><ellipse cx="45" cy="27" rx="8" ry="4"/></g>
      <path d="M14 39.5h37" stroke="#31373d" stroke-width="4" stroke-linecap="round" stroke-dasharray="0 12"/>
  coffeemachine:
    types: [coffeemachine]
    zone: [19, 24, 45, 47]
    svg: >-
      <path d="M16 16h32v33H16z" fill="#ccd6dd"/><rect x="12" y="3" width="40" height="15" rx="3" fill="#4b555d"/><path d="M28 18h8l-2 5h-4z" fill="#31373d"/>
      <rect x="12" y="47" width="40" height="5" rx="1.5" fill="#4b555d"/><circle cx="20" cy="10" r="2" fill="#dd2e44"/><circle cx="32" cy="10" r="4" fill="#e1e8ed"/>
  toaster:
    types: [toaster]
    zone: [18, 2, 46, 24]
    svg: >-
      <rect x="10" y="20" width="44" height="28" rx="8" fill="#aab8c2"/><path d="M18 23h28M18 27h28M54 30h4M12 49h40" stroke="#31373d" stroke-width="2.2"/>
  holder:
    types: [handtowelholder, towelholder, toiletpaperhanger]
    zone: [16, 14, 48, 46]
    svg: >-
      <path d="M0 18h64M0 36h64M16 0v54M32 0v54M48 0v54" stroke="#d5e3ea" stroke-width=".6"/>
      <path d="M12 9v6h40V9" fill="none" stroke="#8899a6" stroke-width="2"/><circle cx="12" cy="9" r="2.5" fill="#66757f"/><circle cx="52" cy="9" r="2.5" fill="#66757f"/>
