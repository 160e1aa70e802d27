end Rules

/-! ## Notation -/

declare_syntax_cat Sos
syntax:max ident : Sos
syntax:max num : Sos
syntax:max "#" noWs num : Sos
syntax:max "(" Sos ")" : Sos
syntax:80 Sos:81 " ^ " num : Sos
syntax:75 "-" Sos:75 : Sos
syntax:70 Sos:70 " * " Sos:71 : Sos
syntax:70 Sos:70 " / " Sos:71 : Sos
syntax:65 Sos:65 " + " Sos:66 : Sos
syntax:65 Sos:65 " - " Sos:66 : Sos
syntax:50 Sos:51 " ≥ " Sos:51 : Sos
syntax:50 Sos:51 " > " Sos:51 : Sos
syntax:50 Sos:51 " ≤ " Sos:51 : Sos
syntax:50 Sos:51 " < " Sos:51 : Sos
syntax:50 Sos:51 " = " Sos:51 : Sos
syntax:50 Sos:51 " ≠ " Sos:51 : Sos
syntax:40 "¬" Sos:40 : Sos
syntax:35 Sos:36 " ∧ " Sos:35 : Sos
syntax:30 Sos:31 " ∨ " Sos:30 : Sos
syntax:25 Sos:26 " → " Sos:25 : Sos
/-- A term or a formula as data. `#3` is variable 3, and a name is one defined under `Term`. -/
local syntax:max "⟪" Sos "⟫" : term
local macro_rules
  | `(⟪$a + $b⟫) => `(E.add ⟪$a⟫ ⟪$b⟫)
  | `(⟪$a - $b⟫) => `(E.sub ⟪$a⟫ ⟪$b⟫)
  | `(⟪$a * $b⟫) => `(E.mul ⟪$a⟫ ⟪$b⟫)
  | `(⟪$a / $n:num⟫) => `(E.over ⟪$a⟫ (nat_lit $n))
  | `(⟪$a / $b⟫) => `(E.div ⟪$a⟫ ⟪$b⟫)
  | `(⟪$a ^ $n:num⟫) => `(E.pow ⟪$a⟫ (nat_lit $n))
  | `(⟪-$a⟫) => `(E.neg ⟪$a⟫)
  | `(⟪($a)⟫) => `(⟪$a⟫)
  | `(⟪$n:num⟫) => `(E.num (nat_lit $n))
  | `(⟪#$n:num⟫) => `(E.var (nat_lit $n))
  | `(⟪$x:ident⟫) => pure (Lean.mkIdent (`Term ++ x.getId))
  | `(⟪$b ≤ $a⟫) => `(⟪$a ≥ $b⟫)
  | `(⟪$a ≥ $b⟫) => `(F.cmp Sign.ge ⟪$a⟫ ⟪$b⟫)
  | `(⟪$b < $a⟫) => `(⟪$a > $b⟫)
  | `(⟪$a > $b⟫) => `(F.cmp Sign.gt ⟪$a⟫ ⟪$b⟫)
  | `(⟪$a = $b⟫) => `(F.cmp Sign.eq ⟪$a⟫ ⟪$b⟫)
  | `(⟪$a ≠ $b⟫) => `(F.cmp Sign.ne ⟪$a⟫ ⟪$b⟫)
  | `(⟪¬$f⟫) => `(F.not ⟪$f⟫)
  | `(⟪$f ∧ $g⟫) => `(F.and ⟪$f⟫ ⟪$g⟫)
  | `(⟪$f ∨ $g⟫) => `(F.or ⟪$f⟫ ⟪$g⟫)
  | `(⟪$f → $g⟫) => `(F.imp ⟪$f⟫ ⟪$g⟫)
